# setup.sh puts each worker's `name` and `broker` in front of these.
version: 1
datasets:
  loans: loans.csv
  customers: customers.csv
  applicants: applicants.csv
policy:
  submitters: [analyst]
  peers: [bank_a, bank_b]
  kinds: [binning, knn, align]
  datasets:
    loans: {columns: all, id: customer, labels: [defaulted]}
    customers: {columns: all, id: customer}
    applicants: {columns: all, id: customer}
monitor: {port: 9464}
