version: 1
name: submitter
broker: amqps://broker.example.org/fedwarren
federation: cb3e0cb3
keys: keys
results: ../bank/results
