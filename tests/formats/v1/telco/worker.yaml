broker: amqps://broker.example.org/fedwarren
datasets:
  asked:
    path: data/asked.csv
  loans:
    path: data/loans.csv
  people:
    path: data/people.csv
federation: cb3e0cb3
keys: keys
ledger: ledger.db
name: telco
policy:
  datasets:
    asked:
      columns: all
    loans:
      columns: all
    people:
      columns: all
  disclosures: []
  kinds:
  - binning
  - knn
  - align
  peers:
  - bank
  submitters:
  - submitter
results:
  url: sqlite:///results.db
version: 1
