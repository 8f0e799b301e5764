"""Carries bytes between parties: RabbitMQ, or an embedded broker for one machine."""

from pathlib import Path

from fedwarren.jobs.broker.interface import Address, Broker, Consumer, Delivery, Mailbox

__all__ = ["Address", "Broker", "Consumer", "Delivery", "Mailbox", "connect"]

EMBEDDED_SCHEME = "embedded://"


def connect(url: str, *, ca_file: Path | None = None) -> Broker:
    """Connect to `amqp://…`, `amqps://…` or the `url` of an `EmbeddedServer`.

    An amqps broker is verified against `ca_file`, or else the system's authorities.
    """
    if url.startswith(EMBEDDED_SCHEME):
        from fedwarren.jobs.broker.embedded import EmbeddedBroker

        return EmbeddedBroker(Path(url.removeprefix(EMBEDDED_SCHEME)))

    from fedwarren.jobs.broker.rabbitmq import RabbitBroker

    return RabbitBroker(url, ca_file)
