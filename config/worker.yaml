# One party's worker. docs/config.md has every key. Relative paths start at this file's folder.
version: 1
name: bank
broker: ${FEDWARREN_BROKER}
keys: keys
ledger: ledger.db
results: {path: results, format: parquet}
monitor: {port: 9464}

# Jobs know datasets only by these names.
datasets:
  customers: {path: data/customers.parquet}
  applicants: {path: data/applicants.csv}

# Whatever is not listed here is refused.
policy:
  submitters: [analyst]
  peers: [telco]
  kinds: [knn, align]
  disclosures: []
  datasets:
    customers:
      columns: [customer, age, income, defaulted]
      id: customer
      labels: [defaulted]
      floor: 10
      budget: {jobs: 100, queries: 50000, days: 30}
    applicants:
      columns: all
      id: customer
      kinds: [knn]
