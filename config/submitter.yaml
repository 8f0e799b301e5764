# Someone who submits jobs. docs/config.md has every key.
version: 1
name: analyst
broker: ${FEDWARREN_BROKER}
keys: keys
journal: journal.db
