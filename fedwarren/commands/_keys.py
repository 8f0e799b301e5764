"""What the commands that make a key tell its owner."""

from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.keys.identity import Certificate
from fedwarren.jobs.terminal import say


def hand_out(keys: KeyFolder, certificate: Certificate) -> None:
    print(certificate.fingerprint, flush=True)
    file = keys.public_file(certificate.name)
    say(f"Send {file} to the others, and tell them this fingerprint by another route.")
