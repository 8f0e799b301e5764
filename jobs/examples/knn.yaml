# A bank and a telco hold different columns for the same people. docs/knn.md has every field.
version: 1
kind: knn
parties: [bank, telco]
label_party: bank
train: customers
query: applicants
id: customer
label: defaulted
k: 5
task: classify
