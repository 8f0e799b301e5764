kind: binning
parties: [bank_a, bank_b]
dataset: loans
id: customer
label: defaulted
