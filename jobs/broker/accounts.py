"""RabbitMQ definitions that give each party and submitter the least rights that work."""

import base64
import hashlib
import re
import secrets
from collections.abc import Iterable, Mapping
from typing import Any

from fedwarren.jobs.broker import layout
from fedwarren.jobs.broker.interface import Address
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BAD_BROKER_SETTING

# The queues of "to" would share their names with everyone's exchanges, and "amq" is RabbitMQ's.
RESERVED_NAMES = ("to", "amq")


def definitions(
    passwords: Mapping[str, str], inboxes: Iterable[Address], vhost: str = "fedwarren"
) -> dict[str, Any]:
    """An account for each name, and the durable inboxes, as RabbitMQ imports them from JSON.

    An account may write to anyone's exchange, and declare and read its own queues alone.
    """
    for name in RESERVED_NAMES:
        if name in passwords:
            detail = f"'{name}' cannot have a broker account. Choose another name."
            raise FedwarrenError(BAD_BROKER_SETTING, detail)
    queues = [each for inbox in inboxes for each in (inbox, layout.delayed(inbox))]
    durable = {"vhost": vhost, "durable": True, "auto_delete": False}
    return {
        "vhosts": [{"name": vhost}],
        "users": [_user(name, password) for name, password in passwords.items()],
        "permissions": [{"vhost": vhost, **_permissions(name)} for name in passwords],
        "exchanges": [
            {"name": layout.exchange_of(name), "type": "direct", "arguments": {}, **durable}
            for name in passwords
        ],
        "queues": [
            {"name": layout.queue_of(each), "arguments": layout.durable_arguments(each), **durable}
            for each in queues
        ],
        "bindings": [
            {
                "vhost": vhost,
                "source": layout.exchange_of(each.owner),
                "routing_key": each.inbox,
                "destination": layout.queue_of(each),
                "destination_type": "queue",
                "arguments": {},
            }
            for each in queues
        ],
    }


def _user(name: str, password: str) -> dict[str, Any]:
    salt = secrets.token_bytes(4)
    digest = hashlib.sha256(salt + password.encode()).digest()
    return {
        "name": name,
        "password_hash": base64.b64encode(salt + digest).decode(),
        "hashing_algorithm": "rabbit_password_hashing_sha256",
        "tags": [],
    }


def _permissions(name: str) -> dict[str, str]:
    own = re.escape(name)
    return {
        "user": name,
        "configure": rf"^{own}\.",
        "write": rf"^({own}|to)\.",
        "read": rf"^({own}\.|to\.{own}$)",
    }
