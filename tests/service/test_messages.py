"""What a running worker does with messages that it should not have been sent."""

import random
import time
from contextlib import closing

import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.keys.identity import Identity, Keyring
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.messaging.messages import CONTROL, STATUS, WORK, Report
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.packing import pack, unpack
from fedwarren.jobs.settings import SubmitterSettings
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.config.settings import WorkerSettings
from tests.support.federation import wait_until
from tests.support.transport import altered, first_half
from tests.support.workloads import align, binning


@pytest.fixture(scope="module")
def messengers(trio):
    """A connection in each member's name."""
    members = {name: Messenger(WorkerSettings.load(path)) for name, path in trio.configs.items()}
    members["submitter"] = Messenger(SubmitterSettings.load(trio.submitter_config))
    with closing(members["submitter"]) as messenger:
        messenger.connect()
        yield members


def job_message(identity, federation, job_id, job=None):
    body = {"job": job or parse_job(binning("ab")).model_dump_json(exclude_defaults=True)}
    return envelope.sign(identity, "job", "ab", job_id, time.time() + 60, body, federation)


def refused_with(trio, messengers, sealed, to="a", inbox=WORK):
    [worker] = trio.running(to)
    before = len(worker.events("message-refused"))
    messengers["submitter"].send(to, inbox, sealed)
    return wait_until(lambda: worker.events("message-refused")[before:])[0]["code"]


def test_each_kind_of_bad_message_is_refused_and_the_next_job_runs(trio, messengers):
    keyring, federation = messengers["submitter"].keyring, messengers["submitter"].federation
    good = job_message(keyring.identity, federation, "never")
    sealed = envelope.seal(keyring, "a", good.signed)
    version, locks, box = unpack(sealed)
    *head, content = unpack(good.signed)
    forged = pack([*head, content.replace(b"never", b"other")])
    stranger = Identity.generate("submitter")
    strangers = Keyring(stranger, keyring.certificates("a"))
    cases = {
        "forged": envelope.seal(keyring, "a", forged),
        "altered": pack([version, locks, altered(box)]),
        "cut-off": first_half(sealed),
        "oversized": sealed + bytes(envelope.MAX_BYTES),
        "wrong-version": pack([version - 1, locks, box]),
        "unknown-certificate": envelope.seal(
            strangers, "a", job_message(stranger, federation, "never").signed
        ),
        "misaddressed": envelope.seal(keyring, "b", good.signed),
        "expired": messengers["b"].seal("a", "wake", "never", {"job": good.signed}, lifetime=-1),
        "malformed": envelope.seal(
            keyring, "a", job_message(keyring.identity, federation, "../never").signed
        ),
    }
    assert [refused_with(trio, messengers, each) for each in cases.values()] == list(cases)
    trio.assert_done(binning("ab"), trio.run(binning("ab")))
    assert not {"never", "other"} & {entry["job_id"] for entry in trio.history("a")}


@pytest.mark.parametrize("elsewhere", ["", "other"])
def test_a_job_moved_from_a_federation_with_the_same_keys_is_refused(trio, messengers, elsewhere):
    keyring = messengers["submitter"].keyring
    moved = job_message(keyring.identity, elsewhere, "moved").signed
    assert refused_with(trio, messengers, envelope.seal(keyring, "a", moved)) == "wrong-federation"
    passed_on = messengers["a"].seal("b", "knock", "moved", {"job": moved})
    assert refused_with(trio, messengers, passed_on, "b") == "wrong-federation"
    assert "moved" not in [entry["job_id"] for party in "ab" for entry in trio.history(party)]


def test_a_replayed_job_or_invitation_does_not_run_again(trio, messengers):
    job_id = trio.run(align("ab"))
    with trio.ledger("a") as ledger:
        record = ledger.jobs.get(job_id)
    again = envelope.verify(
        messengers["a"].keyring, record.order.signed, federation=messengers["a"].federation
    )
    messengers["submitter"].send(
        "a", WORK, envelope.seal(messengers["a"].keyring, "a", again.signed)
    )
    body = {
        "job": again.signed,
        "attempt": record.winner,
        "step": "whole",
        "earlier": {},
        "patience": 2.0,
    }
    messengers["submitter"].send("b", WORK, messengers["a"].seal("b", "invite", job_id, body))
    trio.run(align("ab"))
    assert [len(trio.history(party, job_id)[0]["attempts"]) for party in "ab"] == [1, 1]
    trio.assert_done(align("ab"), job_id)


def test_only_the_submitter_cancels_and_only_the_leader_decides(trio, messengers):
    order = Order.sign(
        messengers["submitter"].keyring.identity,
        "roles",
        parse_job(binning("ab")),
        messengers["a"].federation,
    )
    body = {"job": order.signed, "attempt": "", "error": ["cancelled", "a", ""]}
    for sender, type, to in [
        ("b", "cancel", "a"),
        ("c", "failure", "a"),
        ("submitter", "verdict", "b"),
    ]:
        assert refused_with(
            trio, messengers, messengers[sender].seal(to, type, "roles", body), to, CONTROL
        )
    trio.assert_done(binning("ab"), trio.run(binning("ab"), "roles"))


def test_an_invalid_job_from_another_program_is_answered(trio, messengers):
    messenger, heard = messengers["submitter"], []
    trio.reopen_submitter()
    consumer = messenger.broker.consume(
        messenger.address("submitter", STATUS), heard.append, prefetch=100
    )
    message = job_message(
        messenger.keyring.identity, messenger.federation, "invalid", '{"kind": "binning"}'
    )
    messenger.send("a", WORK, envelope.seal(messenger.keyring, "a", message.signed))
    [answer] = wait_until(
        lambda: [m for d in heard if (m := messenger.open(d.body)).job_id == "invalid"]
    )
    consumer.close()
    assert (answer.body["state"], answer.body["error"]) == ("failed", ["bad-job", "a", ""])


def mutations(body, count, seed):
    chance = random.Random(seed)
    junk = [None, True, -1, 2**63, 0.5, float("nan"), "", "x" * 5000, "../up", "\0", b"", b"\xc1"]
    junk += [
        [],
        [[]],
        ["a", "b"],
        ["no-such-code", "\x1b[2J", "{0}"],
        {},
        {"prepare": 1},
        {b"": ""},
    ]
    for _ in range(count):
        changed = {
            name: chance.choice(junk) for name in chance.sample(list(body), chance.randint(1, 2))
        }
        yield body | changed


def test_fuzzed_bodies_from_a_trusted_peer_meet_no_bug(trio, messengers):
    identity, send = messengers["submitter"].keyring.identity, messengers["submitter"].send
    routes = [
        ("a", "invite", "b", WORK),
        ("a", "verdict", "b", CONTROL),
        ("a", "ping", "b", CONTROL),
    ]
    routes += [("b", "failure", "a", CONTROL), ("b", "nonsense", "a", CONTROL)]
    for seed, (sender, type, to, inbox) in enumerate(routes):
        body = {"attempt": "0" * 24, "step": "whole", "earlier": {}, "patience": 0.01}
        body |= {"error": [], "reply_to": "inbox", "job": None}
        for number, changed in enumerate(mutations(body, 40, seed)):
            order = Order.sign(
                identity,
                f"fuzz-{seed}-{number}",
                parse_job(align("ab")),
                messengers["a"].federation,
            )
            changed["job"] = changed["job"] or order.signed
            send(to, inbox, messengers[sender].seal(to, type, order.job_id, changed))
    trio.assert_done(align("ab"), trio.run(align("ab")))
    for worker in trio.running("a", "b"):
        assert worker.events("message-refused") and not worker.events("bug")


def test_a_fuzzed_report_is_read_or_refused():
    body = {
        "state": "failed",
        "error": ["cancelled", "a", ""],
        "waiting_for": "",
        "progress": "",
        "at": 0.0,
    }
    outcomes = set()
    for changed in mutations(body, 2000, 0):
        try:
            outcomes.add(bool(Report.from_body(changed).error.public()))
        except FedwarrenError as error:
            outcomes.add(error.reason.code)
    assert outcomes == {True, "malformed"}
