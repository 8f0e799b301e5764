"""A mailbox's connection that is made before the job that needs it."""

import secrets
import time
from contextlib import closing

from fedwarren.jobs.broker import Address, connect, rabbitmq_mailbox
from fedwarren.jobs.broker.pika_internals import drop_socket
from tests.support.federation import PATIENCE, wait_until
from tests.support.line import Line


def assert_works(broker):
    with closing(broker.mailbox(Address("bank", secrets.token_hex(4)), [])) as mailbox:
        mailbox.send("bank", b"data")
        assert mailbox.receive(PATIENCE) == b"data"
    return mailbox


def test_a_spare_outlives_heartbeats_is_replaced_if_cut_and_goes_with_its_broker(
    rabbitmq_url, monkeypatch
):
    spares, idle = [], rabbitmq_mailbox.RabbitMailbox.idle

    def note(mailbox, until):
        spares.append(mailbox)
        idle(mailbox, until)

    def prepare():
        broker.prepare_mailbox()
        wait_until(lambda: spares)
        return spares.pop()

    monkeypatch.setattr(rabbitmq_mailbox.RabbitMailbox, "idle", note)
    with Line(rabbitmq_url, heartbeat=1) as line:
        with connect(line.url) as broker:
            spare = prepare()
            time.sleep(3.5)  # A silent client would have been dropped by now.
            assert assert_works(broker) is spare

            spare = prepare()
            spare._loop.add_callback_threadsafe(lambda: drop_socket(spare._connection))
            wait_until(lambda: spare._error)
            assert assert_works(broker) is not spare
            prepare()
        wait_until(lambda: not line._ends)
