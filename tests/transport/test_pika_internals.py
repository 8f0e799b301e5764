"""A pika that has renamed what we reach into would otherwise fail late, or only be slower."""

import queue

from fedwarren.jobs.broker import Address, connect, pika_internals
from tests.support.federation import PATIENCE, wait_until


def test_pika_has_the_private_parts_that_a_mailbox_uses(rabbitmq_url):
    with connect(rabbitmq_url) as broker:
        mailbox = broker.mailbox(Address("bank", "internals"), [])
        connection = mailbox._connection
        for limit in pika_internals.TRANSFER_LIMITS:
            assert (
                0
                < getattr(type(connection._transport), limit)
                < getattr(connection._transport, limit)
            )
        assert pika_internals.unsent_bytes(connection) >= 0
        pika_internals.drop_socket(connection)
        mailbox.close()
        assert connection.is_closed


def test_pika_has_the_private_parts_that_a_broker_uses(rabbitmq_url):
    with connect(rabbitmq_url) as broker:
        connection, reasons = broker._connection, queue.SimpleQueue()
        channel = connection.channel()
        connection.add_callback_threadsafe(lambda: pika_internals.on_close(channel, reasons.put))
        connection.add_callback_threadsafe(lambda: pika_internals.close_at_once(connection))
        assert isinstance(reasons.get(timeout=PATIENCE), Exception)
        assert wait_until(lambda: connection.is_closed)
