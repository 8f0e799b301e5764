# Two banks hold the same columns for different customers. docs/binning.md has every field.
version: 1
kind: binning
parties: [bank_a, bank_b]
dataset: loans
id: customer
label: defaulted
bins: 20
merge: monotonic
max_bins: 6
select: {min_iv: 0.02, max_corr: 0.8}
