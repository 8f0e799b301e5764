broker: amqps://broker.example.org/fedwarren
datasets:
  asked:
    path: data/asked.csv
  loans:
    path: data/loans.csv
  people:
    path: data/people.csv
federation: lenders
keys: keys
ledger: ledger.db
name: bank
policy:
  datasets:
    asked:
      columns: all
      id: id
      labels:
      - bad
    loans:
      budget:
        days: 36500
        jobs: unlimited
      columns: all
      id: id
      labels:
      - bad
    people:
      budget:
        days: 36500
        jobs: 1
      columns: all
      id: id
      labels:
      - bad
  disclosures: []
  kinds:
  - binning
  - knn
  - align
  peers:
  - telco
  submitters:
  - submitter
results:
  format: parquet
  path: results
version: 1
