"""One pair's TLS and frames, passed by hand so that every message can be damaged."""

import random
from collections import deque
from contextlib import suppress
from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from fedwarren.jobs.errors import Fault, FedwarrenError
from fedwarren.jobs.errors import transport as reasons
from fedwarren.jobs.keys.identity import Certificate, Identity, Keyring
from fedwarren.jobs.packing import pack
from fedwarren.workers.channel.link import PREFIX_BYTES, Frame, Link
from fedwarren.workers.mpc.parameters import PROTOCOL_VERSION, WINDOW_BYTES
from tests.support.transport import keyrings, raises

KEYS = keyrings("ab")
DATA = bytes(range(256)) * 100


class Pair:
    def __init__(self, damage=lambda number, records: records, keys=KEYS):
        self.in_flight, self.damage, self.count = deque(), damage, 0
        self.a = Link(keys["a"], ["a", "b"], "b", b"job", self.post)
        self.b = Link(keys["b"], ["a", "b"], "a", b"job", self.post)
        self.b.keep_alive()

    def post(self, peer, body):
        self.in_flight.append((peer, body[PREFIX_BYTES:]))

    def deliver(self):
        while self.in_flight:
            peer, records = self.in_flight.popleft()
            self.count += 1
            getattr(self, peer).take_in(memoryview(self.damage(self.count, records)))
        return self


def received(pair):
    """What b reads of the data that a sends, as far as it gets."""
    buffer, count = memoryview(bytearray(len(DATA))), 0
    with suppress(FedwarrenError):
        if pair.deliver().a.is_confirmed:
            pair.a.send(Frame.DATA, [DATA])
            pair.deliver()
            while pair.b.unread:
                count += pair.b.read_into(buffer[count:])
    return bytes(buffer[:count])


def test_fuzzed_handshakes_and_records_never_give_wrong_data_or_an_unknown_error():
    clean, rng, refused = Pair(), random.Random(3), 0
    assert received(clean) == DATA
    for _ in range(150):
        target = rng.randint(1, clean.count)

        def damage(number, records, target=target):
            if number != target:
                return records
            start = rng.randint(0, rng.choice([10, len(records)]))
            return records[:start] + rng.randbytes(rng.randint(0, 4)) + records[start + 2 :]

        data = received(Pair(damage))
        assert data in (b"", DATA)
        refused += not data
    assert refused > 100


def test_past_its_window_a_sender_only_answers_data_and_stops_at_twice_the_window():
    pair, frame = Pair().deliver(), bytes(WINDOW_BYTES // 8)

    def hear(frames):
        for _ in range(frames):
            pair.b.send(Frame.DATA, [frame])
        pair.deliver()

    def burst():
        frames = 0
        while pair.a.can_send:
            pair.a.send(Frame.DATA, [frame])
            frames += 1
        return frames

    hear(5)
    assert burst() == 8
    hear(1)
    assert burst() == 1
    hear(20)
    assert burst() == 7


def test_fuzzed_failure_reports_become_known_errors_about_known_parties():
    rng, report, seen = random.Random(4), pack(["expired", "b", "age"]), set()
    pair = Pair().deliver()
    for _ in range(2000):
        start = rng.randrange(len(report))
        pair.a.send(Frame.FAILED, [report[:start] + rng.randbytes(1) + report[start + 1 :]])
        with pytest.raises(FedwarrenError) as caught:
            pair.deliver()
        assert caught.value.party in ("a", "b")
        assert str(caught.value).isprintable() and (caught.value.column or "").isprintable()
        seen.add(caught.value.reason)
    assert seen == {reasons.EXPIRED, reasons.BAD_MESSAGE}


@pytest.mark.parametrize("kind", [Frame.GREETING, 99])
def test_a_frame_that_is_out_of_place_or_unknown_is_refused(kind):
    pair = Pair().deliver()
    pair.a.send(kind, [b"job"])
    with raises(reasons.BAD_MESSAGE, party="a"):
        pair.deliver()


@pytest.mark.parametrize("step", [-1, 1])
def test_a_peer_of_another_protocol_version_is_named_and_not_tried_again(monkeypatch, step):
    send = Link.send

    def greet_as_another_release(link, kind, parts=()):
        if link.peer == "a" and kind is Frame.GREETING:
            parts = [(PROTOCOL_VERSION + step).to_bytes(4), b"whatever else it says"]
        send(link, kind, parts)

    monkeypatch.setattr(Link, "send", greet_as_another_release)
    with raises(reasons.DIFFERENT_RELEASE, party="b") as caught:
        Pair().deliver()
    assert f"b speaks protocol version {PROTOCOL_VERSION + step}" in str(caught.value)
    assert "Run the same release" in caught.value.public()
    assert caught.value.reason.fault is Fault.FATAL


def test_a_whole_recorded_conversation_cannot_be_played_to_a_new_attempt():
    recorded = {}
    assert received(Pair(recorded.setdefault)) == DATA
    with raises(reasons.BROKEN_STREAM):
        Pair(lambda number, _: recorded[number]).deliver()


def test_a_pinned_authority_does_not_admit_the_certificates_that_it_signs():
    authority_key, other_key = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()

    def issue(subject, key):
        names = map(x509.Name.from_rfc4514_string, ["CN=b", subject])
        dates = datetime(2000, 1, 1), datetime(2999, 1, 1)
        built = x509.CertificateBuilder(*names, key.public_key(), 1, *dates)
        built = built.add_extension(x509.BasicConstraints(key is authority_key, None), True)
        der = built.sign(authority_key, None).public_bytes(Encoding.DER)
        return Certificate("b", der, key.public_key().public_bytes_raw())

    first, issued = KEYS["a"].identity, issue("CN=b,O=other", other_key)
    keys = {
        "a": Keyring(first, [issue("CN=b", authority_key)]),
        "b": Keyring(Identity(issued, other_key.private_bytes_raw()), [first.certificate]),
    }
    with raises(reasons.UNKNOWN_CERTIFICATE, party="b"):
        Pair(keys=keys).deliver()
