#!/bin/sh
# Sets up the trial in the current folder, once: setup.sh amqp://HOST:PORT/VHOST
# In a real federation each member runs its own `keys` commands, on its own machine.
set -eu
config=$(dirname "$0")
members="bank_a bank_b analyst"
[ -e broker/definitions.json ] && exit 0

umask 077
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck disable=SC2086
fedwarren accounts $members --url "$1" --out "$scratch"

for name in $members; do
  fedwarren keys new "$name" --keys "$name/keys" >"$scratch/$name.fingerprint"
done
for name in $members; do
  for other in $members; do
    [ "$other" = "$name" ] || fedwarren keys trust "$other/keys/$other.crt" \
      --fingerprint "$(cat "$scratch/$other.fingerprint")" --keys "$name/keys"
  done
  { echo "name: $name"; sed 's/^FEDWARREN_BROKER=/broker: /' "$scratch/$name.env"; } >"$scratch/$name"
done

# Of the shared customers, only bank_a knows who defaulted.
sed '/customers: {columns/s/}/, labels: [defaulted]}/' "$config/worker.yaml" |
  cat "$scratch/bank_a" - >bank_a/worker.yaml
cat "$scratch/bank_b" "$config/worker.yaml" >bank_b/worker.yaml
cp "$scratch/analyst" analyst/submitter.yaml
python "$config/tables.py"

# RabbitMQ runs as another user. This file holds only salted hashes of random passwords.
install -m 644 "$scratch/definitions.json" broker/definitions.json
