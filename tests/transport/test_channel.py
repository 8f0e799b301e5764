"""Sessions between parties, each on a thread of its own."""

import secrets
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fedwarren.jobs.broker import Mailbox, connect
from fedwarren.jobs.broker.embedded_server import EmbeddedServer
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors import transport as reasons
from fedwarren.jobs.keys.identity import Identity, Keyring
from fedwarren.workers.channel import Mesh
from fedwarren.workers.channel.mesh import READ_AHEAD_BYTES
from fedwarren.workers.mpc.parameters import LINK_MARK, WINDOW_BYTES
from tests.support.transport import altered, keyrings, raises

KEYS = keyrings("abc")


@pytest.fixture
def broker(broker_url):
    with connect(broker_url) as broker:
        yield broker


@pytest.fixture
def local_broker():
    with EmbeddedServer() as server, connect(server.url) as broker:
        yield broker


class Tapped(Mailbox):
    """A broker whose mailboxes send whatever `tap(owner, body)` lists in place of each body."""

    def __init__(self, inner, tap, owner=None):
        self.inner, self.tap, self.owner = inner, tap, owner

    def mailbox(self, inbox, peers):
        return Tapped(self.inner.mailbox(inbox, peers), self.tap, inbox.owner)

    def send(self, peer, body):
        for each in self.tap(self.owner, body):
            self.inner.send(peer, each)

    def receive(self, timeout):
        return self.inner.receive(timeout)

    def close(self, patience):
        self.inner.close(patience)


def play(broker, names, act, keys=KEYS, before=lambda name: None, **options):
    """Each party's result of `act(mesh, parties)`, or its error."""
    attempt = secrets.token_hex(8)

    def run(name):
        before(name)
        try:
            settings = {"timeout": 60, **options}
            with Mesh(broker, keys[name], names, b"job", attempt, **settings) as mesh:
                return act(mesh, mesh.open(wait=10))
        except FedwarrenError as error:
            return error

    with ThreadPoolExecutor(len(names)) as pool:
        return dict(zip(names, pool.map(run, names), strict=True))


def greet(_, parties):
    return parties.share_value("hello", parties.name.upper(), str)


def wait_for(peer, parties):
    return parties.channels[peer].receive("never", np.uint8, (1,))


def cause(error):
    return error.reason, error.party


@pytest.mark.parametrize("late", "ac")
def test_parties_meet_whichever_comes_last(broker, late):
    results = play(broker, "abc", greet, before=lambda name: time.sleep(0.1 * (name == late)))
    assert results == dict.fromkeys("abc", {"a": "A", "b": "B", "c": "C"})  # noqa: RUF024


def test_all_may_write_more_than_the_limits_before_anyone_reads(broker):
    size = READ_AHEAD_BYTES + 2 * WINDOW_BYTES + 13
    data = np.frombuffer(np.random.default_rng(0).bytes(size + 2), np.uint8)
    arrays = {name: data[shift : shift + size] for shift, name in enumerate("abc")}

    def act(_, parties):
        for channel in parties.channels.values():
            channel.send("bulk", arrays[parties.name])
        return all(
            np.array_equal(channel.receive("bulk", np.uint8, (size,)), arrays[peer])
            for peer, channel in parties.channels.items()
        )

    assert play(broker, "abc", act) == dict.fromkeys("abc", True)


def test_messages_of_any_size_arrive_whole_and_in_order(broker):
    rng = np.random.default_rng(1)
    sizes = [0, 1, 16_370, 16_384, 1 << 20, *(2 ** rng.uniform(0, 21, 60)).astype(int)]
    arrays = [np.frombuffer(rng.bytes(size), np.uint8) for size in sizes]

    def act(_, parties):
        [channel] = parties.channels.values()
        return all(np.array_equal(channel.exchange("any", each), each) for each in arrays)

    assert play(broker, "ab", act) == {"a": True, "b": True}


def test_a_writer_is_held_back_while_its_peer_computes(local_broker):
    sent, stop = [0], threading.Event()

    def act(mesh, parties):
        if parties.name == "b":
            while sent[0] < READ_AHEAD_BYTES:
                time.sleep(0.01)
            time.sleep(0.5)
            stop.set()
            return sent[0]
        while not stop.is_set():
            parties.channels["b"].send("bulk", np.zeros(1 << 20, np.uint8))
            sent[0] += 1 << 20

    assert play(local_broker, "ab", act)["b"] <= READ_AHEAD_BYTES + 2 * WINDOW_BYTES


def test_the_broker_sees_no_plaintext(local_broker):
    seen = []
    results = play(
        Tapped(local_broker, lambda _, body: seen.append(body) or [body]),
        "ab",
        lambda _, parties: parties.share_value("subject", "planted-secret", str),
    )
    assert results["a"]["b"] == "planted-secret"
    assert not any(word in b"".join(seen) for word in (b"planted", b"subject"))


def test_a_peer_that_computes_for_long_is_not_taken_for_dead(broker):
    def act(mesh, parties):
        time.sleep(1.6 * (parties.name == "a"))
        return greet(mesh, parties)

    assert play(broker, "ab", act, silence=1.0)["b"] == {"a": "A", "b": "B"}


def test_a_failure_reaches_a_party_that_waits_for_someone_else_without_its_detail(broker):
    ready = threading.Barrier(3)

    def act(_, parties):
        ready.wait()
        if parties.name == "c":
            raise FedwarrenError(reasons.MALFORMED, "the secret cell 42", column="age")
        wait_for("b" if parties.name == "a" else "a", parties)

    results = play(broker, "abc", act)
    for error in (results["a"], results["b"]):
        assert (*cause(error), error.column, error.detail) == (reasons.MALFORMED, "c", "age", None)


def test_an_abort_interrupts_a_wait(broker):
    def act(mesh, parties):
        if parties.name == "a":
            threading.Timer(0.05, mesh.abort, [FedwarrenError(reasons.EXPIRED)]).start()
        wait_for("b" if parties.name == "a" else "a", parties)

    results = play(broker, "ab", act)
    assert cause(results["a"]) == (reasons.EXPIRED, None)
    assert cause(results["b"]) == (reasons.EXPIRED, "a")


def test_peers_hear_of_an_abort_while_the_party_still_computes(local_broker):
    ready, heard = threading.Barrier(2), threading.Event()

    def act(mesh, parties):
        ready.wait()
        if parties.name == "a":
            mesh.abort(FedwarrenError(reasons.EXPIRED))
            return heard.wait(10)
        with raises(reasons.EXPIRED, party="a"):
            wait_for("a", parties)
        heard.set()

    assert play(local_broker, "ab", act)["a"] is True


def test_waiting_for_a_peer_that_has_finished_is_an_error(local_broker):
    results = play(local_broker, "ab", lambda _, p: p.name == "a" or wait_for("a", p))
    assert cause(results["b"]) == (reasons.PEER_LOST, "a")


def test_parties_that_wait_for_each_other_stop_at_the_deadline(local_broker):
    results = play(local_broker, "ab", lambda _, p: wait_for(*p.channels, p), timeout=0.5)
    assert {error.reason for error in results.values()} == {reasons.PEER_TOO_SLOW}


def test_an_absent_peer_is_named_and_can_still_join(broker):
    attempt = secrets.token_hex(8)
    with Mesh(broker, KEYS["a"], "ab", b"job", attempt, timeout=60) as first:
        with raises(reasons.PEER_ABSENT, party="b"):
            first.open(wait=0.1)
        with Mesh(broker, KEYS["b"], "ab", b"job", attempt, timeout=60) as second:
            assert first.open(wait=10).names == second.open(wait=10).names == ["a", "b"]


def test_an_expected_peer_that_has_gone_is_not_waited_for(broker):
    mesh = Mesh(broker, KEYS["b"], "ab", b"job", secrets.token_hex(8), timeout=10)
    with mesh, raises(reasons.PEER_ABSENT, party="a"):
        mesh.open(wait=3600, expected=["a"])


def test_parties_that_the_broker_joins_across_jobs_refuse_each_other(local_broker):
    class OneRoom:
        def mailbox(self, inbox, peers):
            return local_broker.mailbox(inbox._replace(inbox="same"), peers)

    with (
        Mesh(OneRoom(), KEYS["a"], "ab", b"job", 1, timeout=60) as first,
        Mesh(OneRoom(), KEYS["b"], "ab", b"job", 2, timeout=60) as second,
    ):
        for mesh, peer in ((first, "b"), (second, "a")):
            with raises(reasons.DIFFERENT_JOB, party=peer):
                mesh.open(wait=10)


@pytest.mark.parametrize("impostor", "ab")
def test_an_unknown_certificate_is_refused_and_both_sides_say_whose(local_broker, impostor):
    trusted = [KEYS[name].identity.certificate for name in "ab"]
    keys = KEYS | {impostor: Keyring(Identity.generate(impostor), trusted)}
    for error in play(local_broker, "ab", greet, keys).values():
        assert cause(error) == (reasons.UNKNOWN_CERTIFICATE, impostor)


def test_one_trusted_party_cannot_stand_in_for_another(local_broker):
    stolen_name = Keyring(KEYS["c"].identity, [KEYS["a"].identity.certificate])
    stolen_name.name = "b"
    results = play(local_broker, "ab", greet, KEYS | {"b": stolen_name})
    assert cause(results["a"]) == (reasons.UNKNOWN_CERTIFICATE, "b")


@pytest.mark.parametrize("in_use", [0, 1])
def test_either_certificate_works_during_a_rotation(local_broker, in_use):
    own = [Identity.generate("b"), Identity.generate("b")]
    first = KEYS["a"].identity
    keys = {
        "a": Keyring(first, [each.certificate for each in own]),
        "b": Keyring(own[in_use], [first.certificate]),
    }
    assert play(local_broker, "ab", greet, keys)["a"] == {"a": "A", "b": "B"}


TAMPERING = {
    "altered": lambda body: [altered(body)],
    "replayed": lambda body: [body, body],
    "dropped": lambda body: [],
    "cut off": lambda body: [body[:-1]],
    "another first byte": lambda body: [
        body.replace(bytes([LINK_MARK]), bytes([LINK_MARK + 1]), 1)
    ],
}


@pytest.mark.parametrize("how", TAMPERING)
def test_tampering_with_the_stream_is_noticed(local_broker, how):
    def act(_, parties):
        [channel] = parties.channels.values()
        channel.exchange("bulk", np.zeros(5000, np.uint8))
        channel.exchange("end", np.zeros(1, np.uint8))

    def tap(owner, body):
        return TAMPERING[how](body) if owner == "a" and len(body) > 5000 else [body]

    assert play(Tapped(local_broker, tap), "ab", act)["b"].reason is reasons.BROKEN_STREAM


PEER = """
import sys, time
from pathlib import Path
from fedwarren.jobs.broker import connect
from fedwarren.jobs.keys.identity import Certificate, Identity, Keyring
from fedwarren.workers.channel import Mesh
url, folder, attempt = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
keyring = Keyring(Identity.load(folder / "b"), [Certificate.load(folder / "a")])
Mesh(connect(url), keyring, "ab", b"job", attempt, timeout=60).open(wait=60)
time.sleep(60)
"""


@pytest.mark.parametrize(("signal_name", "silence"), [("SIGKILL", 3600), ("SIGSTOP", 1)])
def test_a_killed_or_frozen_peer_is_named(broker, broker_url, tmp_path, signal_name, silence):
    KEYS["b"].identity.save(tmp_path / "b")
    KEYS["a"].identity.certificate.save(tmp_path / "a")
    attempt = secrets.token_hex(8)
    mesh = Mesh(broker, KEYS["a"], "ab", b"job", attempt, timeout=60, silence=silence)
    with subprocess.Popen([sys.executable, "-c", PEER, broker_url, tmp_path, attempt]) as peer:
        try:
            with raises(reasons.PEER_LOST, party="b"), mesh:
                parties = mesh.open(wait=60)
                peer.send_signal(getattr(signal, signal_name))
                parties.channels["b"].send("bulk", np.zeros(2 * WINDOW_BYTES, np.uint8))
        finally:
            peer.kill()
