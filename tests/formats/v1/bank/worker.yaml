version: 1
name: bank
broker: amqps://broker.example.org/fedwarren
federation: cb3e0cb3
keys: keys
ledger: ledger.db
results:
  path: results
  format: parquet
datasets:
  loans:
    path: data/loans.csv
  people:
    path: data/people.csv
  asked:
    path: data/asked.csv
policy:
  submitters:
  - submitter
  peers:
  - telco
  kinds:
  - binning
  - knn
  - align
  disclosures: []
  datasets:
    loans:
      columns: all
    people:
      columns: all
      budget:
        jobs: 1
        queries: 100
        days: 36500
    asked:
      columns: all
