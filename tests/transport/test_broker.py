"""What both brokers promise."""

import queue
import secrets
import time
from contextlib import closing

import pytest

from fedwarren.jobs.broker import Address, connect
from fedwarren.jobs.broker.embedded_server import EmbeddedServer
from fedwarren.jobs.errors import transport as reasons
from tests.support.federation import PATIENCE, wait_until
from tests.support.transport import loss_of, raises


@pytest.fixture
def broker(broker_url):
    with connect(broker_url) as broker:
        yield broker


@pytest.fixture
def inbox(broker):
    address = Address("bank", f"work-{secrets.token_hex(4)}")
    yield address
    broker.remove(address)


def consume(broker, inbox, **options):
    arrived = queue.SimpleQueue()
    return arrived, broker.consume(inbox, arrived.put, **options)


def take(arrived):
    return arrived.get(timeout=PATIENCE)


def stays_empty(arrived):
    time.sleep(0.15)
    return arrived.empty()


def test_messages_wait_in_order_for_an_owner_who_has_never_connected(broker_url, inbox):
    with connect(broker_url) as sender:
        sender.send(inbox, b"first")
        sender.send(inbox, b"second")
    with connect(broker_url) as owner:
        arrived, _ = consume(owner, inbox)
        first = take(arrived)
        assert first.body == b"first"
        assert stays_empty(arrived)
        first.ack()
        assert take(arrived).body == b"second"


def test_an_unsettled_message_outlives_more_consumers_than_the_default_limit(broker, inbox):
    broker.send(inbox, b"job")
    for _ in range(25):
        arrived, consumer = consume(broker, inbox)
        assert take(arrived).body == b"job"
        consumer.close()


def test_a_replica_gets_what_a_disconnected_one_held_but_not_what_it_acknowledged(
    broker_url, broker, inbox
):
    broker.send(inbox, b"done")
    broker.send(inbox, b"held")
    with connect(broker_url) as first:
        arrived, _ = consume(first, inbox, prefetch=2)
        take(arrived).ack()
        take(arrived)
    arrived, _ = consume(broker, inbox, prefetch=2)
    assert take(arrived).body == b"held"
    assert stays_empty(arrived)


def test_a_message_put_back_lets_others_pass_and_returns_after_its_delay(broker, inbox):
    broker.send(inbox, b"later")
    broker.send(inbox, b"now")
    arrived, _ = consume(broker, inbox)
    began = time.monotonic()
    take(arrived).put_back(0.6)
    now = take(arrived)
    now.ack()
    assert (now.body, take(arrived).body) == (b"now", b"later")
    assert time.monotonic() - began >= 0.6


def test_a_message_can_be_put_back_without_limit_and_is_never_doubled(broker, inbox):
    broker.send(inbox, b"job")
    arrived, _ = consume(broker, inbox, prefetch=2)
    for turn in range(50):
        delivery = take(arrived)
        delivery.put_back(0.001 * (turn % 2))
        delivery.put_back()
    take(arrived).ack()
    assert stays_empty(arrived)


def test_a_handler_that_raises_loses_no_message(broker, inbox, monkeypatch):
    monkeypatch.setattr("fedwarren.jobs.broker.interface.RETRY_HANDLER_SECONDS", 0.01)
    arrived = queue.SimpleQueue()
    outcomes = iter([lambda _: 1 / 0, arrived.put])
    broker.consume(inbox, lambda delivery: next(outcomes)(delivery))
    broker.send(inbox, b"job")
    assert take(arrived).body == b"job"


def test_a_removed_inbox_takes_its_messages_with_it(broker, inbox):
    broker.send(inbox, b"old")
    broker.remove(inbox)
    broker.send(inbox, b"new")
    assert take(consume(broker, inbox)[0]).body == b"new"


def test_an_announcement_reaches_every_replica_and_fails_if_there_is_none(broker, inbox):
    with raises(reasons.UNROUTABLE, party="bank"):
        broker.announce(inbox, b"anyone?")
    heard = [queue.SimpleQueue(), queue.SimpleQueue()]
    consumers = [broker.subscribe(inbox, each.put) for each in heard]
    broker.announce(inbox, b"cancel")
    assert [take(each) for each in heard] == [b"cancel", b"cancel"]
    for consumer in consumers:
        consumer.close()
    with raises(reasons.UNROUTABLE):
        wait_until(lambda: broker.announce(inbox, b"anyone?"))


def test_a_mailbox_reports_a_missing_peer_and_delivers_all_before_it_closes(broker, inbox):
    bodies = [secrets.token_bytes(size) for size in (1, 3 << 20, 70_000, 3 << 20)]
    sender = broker.mailbox(inbox, ["telco"])
    sender.send("telco", b"too early")
    assert sender.receive(PATIENCE) == "telco"
    with closing(broker.mailbox(Address("telco", inbox.inbox), ["bank"])) as receiver:
        for body in bodies:
            sender.send("telco", body)
        sender.close()
        assert [receiver.receive(PATIENCE) for _ in bodies] == bodies
        assert receiver.receive(0) is None


def test_closing_is_not_reported_as_a_loss(broker_url, inbox):
    with connect(broker_url) as broker:
        consume(broker, inbox)[1].close()
        broker.check()
        consume(broker, inbox)
    assert "has been closed" in str(loss_of(broker))
    with raises(reasons.BROKER_LOST):
        broker.send(inbox, b"late")


def test_the_embedded_broker_is_private_and_its_end_is_noticed(tmp_path):
    with EmbeddedServer() as server:
        broker = connect(server.url)
        folder = tmp_path / server.url.removeprefix("embedded://")
        assert folder.stat().st_mode & 0o777 == 0o700
    assert loss_of(broker).reason is reasons.BROKER_LOST
    assert not folder.exists()
    with raises(reasons.BROKER_LOST):
        broker.send(Address("bank", "work"), b"job")
    with raises(reasons.BROKER_UNREACHABLE):
        connect(server.url)


def test_a_temporary_folder_too_deep_for_a_socket_is_explained(tmp_path, monkeypatch):
    deep = tmp_path / ("x" * 110)
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    with raises(reasons.BAD_BROKER_SETTING) as caught:
        EmbeddedServer()
    assert "TMPDIR" in str(caught.value)
