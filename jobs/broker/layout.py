"""How addresses map to RabbitMQ's exchanges and queues.

Each owner P has a direct exchange `to.P` and the queues `P.*`. An inbox's name is its routing key.
"""

from typing import Any

from fedwarren.jobs.broker.interface import Address

# Longer than the longest job (`jobs.spec.MAX_TIMEOUT`), which is acknowledged when it ends.
ACK_TIMEOUT_SECONDS = 8 * 86_400

_DELAYED = ".later"


def exchange_of(owner: str) -> str:
    return f"to.{owner}"


def queue_of(address: Address) -> str:
    return f"{address.owner}.{address.inbox}"


def delayed(address: Address) -> Address:
    """The queue where messages that were put back wait, to return to `address` as they expire."""
    return Address(address.owner, address.inbox + _DELAYED)


def durable_arguments(address: Address) -> dict[str, Any]:
    arguments: dict[str, Any] = {
        "x-queue-type": "quorum",
        # By default the 21st delivery is the last, and the message is dropped.
        "x-delivery-limit": -1,
        "x-overflow": "reject-publish",
    }
    if address.inbox.endswith(_DELAYED):
        return arguments | {
            "x-dead-letter-exchange": exchange_of(address.owner),
            "x-dead-letter-routing-key": address.inbox.removesuffix(_DELAYED),
            "x-dead-letter-strategy": "at-least-once",
        }
    return arguments | {"x-consumer-timeout": ACK_TIMEOUT_SECONDS * 1000}
