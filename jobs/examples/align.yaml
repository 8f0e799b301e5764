# Each party gets its own rows for the ids that both hold. See docs/alignment.md.
version: 1
kind: align
parties: [bank, telco]
dataset: customers
id: customer
