kind: knn
parties: [bank_a, bank_b]
label_party: bank_a
train: customers
query: applicants
id: customer
label: defaulted
k: 5
