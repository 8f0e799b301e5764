"""Keys and expectations for tests of messages."""

from contextlib import contextmanager

import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.keys.identity import Identity, Keyring
from tests.support.federation import wait_until


def keyrings(names):
    """Fresh identities that all trust each other."""
    identities = [Identity.generate(name) for name in names]
    return {own.name: Keyring(own, [each.certificate for each in identities]) for own in identities}


def loss_of(broker):
    """Wait until the broker's connection has ended, and return why."""

    def error():
        try:
            broker.check()
        except FedwarrenError as lost:
            return lost

    return wait_until(error)


@contextmanager
def raises(reason, **fields):
    with pytest.raises(FedwarrenError) as caught:
        yield caught
    assert caught.value.reason is reason
    assert {name: getattr(caught.value, name) for name in fields} == fields


def altered(message):
    """The message with one bit changed, half way along."""
    changed = bytearray(message)
    changed[len(changed) // 2] ^= 1
    return bytes(changed)


def first_half(message):
    return message[: len(message) // 2]
