"""What only a real broker can do wrong."""

import logging
import queue
import secrets
import time

import pytest

from benchmarks.slow_link import SlowLink
from fedwarren.jobs.broker import Address, connect, layout
from fedwarren.jobs.errors import transport as reasons
from fedwarren.jobs.spec.fields import MAX_TIMEOUT
from tests.support.federation import PATIENCE, wait_until
from tests.support.ports import reserved_port
from tests.support.rabbitmq import RabbitNode
from tests.support.transport import loss_of, raises

WORK = Address("bank", "work")


def test_a_killed_broker_is_noticed_and_keeps_held_and_delayed_messages(private_rabbitmq):
    arrived = queue.SimpleQueue()
    with connect(private_rabbitmq.url) as broker:
        broker.consume(WORK, arrived.put)
        mailbox = broker.mailbox(Address("bank", "attempt"), [])
        broker.send(WORK, b"delayed")
        broker.send(WORK, b"held")
        arrived.get(timeout=PATIENCE).put_back(4)
        held = arrived.get(timeout=PATIENCE)
        private_rabbitmq.save_queues()
        private_rabbitmq.kill()
        assert loss_of(broker).reason is reasons.BROKER_LOST
        held.ack()
        with raises(reasons.BROKER_LOST):
            broker.send(WORK, b"lost")
        with raises(reasons.BROKER_LOST):
            mailbox.receive(10)
        mailbox.close()
    private_rabbitmq.start()
    with connect(private_rabbitmq.url) as broker:
        broker.consume(WORK, arrived.put, prefetch=2)
        assert {arrived.get(timeout=PATIENCE).body for _ in range(2)} == {b"held", b"delayed"}


def test_a_job_may_be_held_past_the_brokers_own_timeout(private_rabbitmq, monkeypatch):
    def set_milliseconds(timeout, tick):
        private_rabbitmq.evaluate(
            f"application:set_env(rabbit, consumer_timeout, {timeout}),"
            f"application:set_env(rabbit, channel_tick_interval, {tick}).",
        )

    assert layout.ACK_TIMEOUT_SECONDS > MAX_TIMEOUT
    held = []
    set_milliseconds(100, 50)
    try:
        with (
            connect(private_rabbitmq.url) as patient,
            connect(private_rabbitmq.url) as hasty,
        ):
            patient.consume(WORK, held.append)
            patient.send(WORK, b"job")
            # With a short limit the broker closes the channel, and that must not go unnoticed.
            monkeypatch.setattr(layout, "ACK_TIMEOUT_SECONDS", 1)
            hasty.consume(Address("telco", "work"), held.append)
            hasty.send(Address("telco", "work"), b"job")
            assert "timed out" in str(loss_of(hasty))
            patient.check()
    finally:
        set_milliseconds(1_800_000, 60_000)


def test_a_consumer_whose_queue_is_deleted_is_told(rabbitmq_url):
    inbox = Address("bank", secrets.token_hex(4))
    with connect(rabbitmq_url) as owner, connect(rabbitmq_url) as other:
        owner.consume(inbox, print)
        other.remove(inbox)
        assert loss_of(owner).reason is reasons.BROKER_LOST


def test_no_queue_outlasts_its_mailbox_its_subscriber_or_its_removal(private_rabbitmq):
    with connect(private_rabbitmq.url) as broker:
        broker.mailbox(Address("bank", "attempt"), ["telco"]).close()
        broker.subscribe(Address("bank", "news"), print).close()
        broker.send(WORK, b"job", delay=60)
        broker.send(WORK, b"job")
        broker.remove(WORK)
        wait_until(lambda: private_rabbitmq.queues(private_rabbitmq.url) == {})


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("amqp://guest:hunter2@127.0.0.1:{port}/%2F", reasons.BROKER_REFUSED),
        ("amqp://guest:guest@127.0.0.1:{port}/absent", reasons.BROKER_REFUSED),
        ("amqp://guest:hunter2@127.0.0.1:{closed}/%2F", reasons.BROKER_UNREACHABLE),
        ("amqps://guest:hunter2@127.0.0.1:{port}/%2F", reasons.BROKER_UNREACHABLE),
        ("amqp://guest:hunter2/x@127.0.0.1:{port}/%2F", reasons.BAD_BROKER_SETTING),
        ("amqp://guest:hunter2@127.0.0.1:{port}/%2F?hunter2=1", reasons.BAD_BROKER_SETTING),
        ("http://guest:hunter2@127.0.0.1:{port}", reasons.BAD_BROKER_SETTING),
        ("amqp://guest:hunter2@/vhost", reasons.BAD_BROKER_SETTING),
    ],
)
def test_a_failed_connection_says_why_and_shows_no_password(_node, caplog, url, reason):
    caplog.set_level(logging.DEBUG)
    with reserved_port() as closed, raises(reason) as caught:
        connect(url.format(port=_node[0].port, closed=closed))
    assert "hunter2" not in f"{caught.value} {caught.value.__cause__} {caplog.text}"


def test_rabbitmq_3_is_refused_before_it_can_lose_a_job():
    with RabbitNode(version="3.13.7") as node, raises(reasons.BROKER_TOO_OLD) as caught:
        connect(node.url)
    assert "RabbitMQ 3.13.7" in str(caught.value)


def test_the_slow_link_adds_its_delay_and_caps_its_bandwidth(private_rabbitmq):
    with (
        SlowLink(private_rabbitmq.url, round_trip=0.02, megabits=20) as link,
        connect(link.url) as broker,
    ):
        broker.subscribe(WORK, lambda _: None)
        broker.announce(WORK, b"")
        for size, least in ((1, 0.02), (500_000, 0.22)):
            began = time.monotonic()
            broker.announce(WORK, bytes(size))
            assert time.monotonic() - began >= least


def test_a_mailbox_knows_how_far_away_its_broker_is(rabbitmq_url):
    with SlowLink(rabbitmq_url, round_trip=0.05) as link, connect(link.url) as broker:
        mailbox = broker.mailbox(Address("a", "attempt.far"), [])
        mailbox.close()
    assert mailbox.round_trip >= 0.05
