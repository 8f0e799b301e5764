"""The bodies that other releases and other programs send and expect."""

from types import SimpleNamespace

import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import CANCELLED
from fedwarren.jobs.errors.transport import MALFORMED
from fedwarren.jobs.messaging import messages as m
from fedwarren.jobs.packing import pack, unpack
from tests.support.transport import raises

TOKEN, ERROR, PACKED = "0" * 24, FedwarrenError(CANCELLED, "private"), ["cancelled", "a", ""]
JOB = {"job": b"signed"}
INVITE = {"attempt": TOKEN, "step": "0", "earlier": {"prepare": TOKEN}, "patience": 2.0}
REPORT = {"state": "cancelled", "error": PACKED, "waiting_for": "", "progress": "", "at": 1.0}
CASES = {
    "job": (m.Submission("{}"), {"job": "{}"}),
    "wake": (m.Wake(b"signed"), JOB),
    "knock": (m.Knock(b"signed"), JOB),
    "invite": (m.Invite(b"signed", TOKEN, "0", {"prepare": TOKEN}, 2.0), JOB | INVITE),
    "verdict": (m.Verdict(b"signed", TOKEN, None), JOB | {"attempt": TOKEN, "error": []}),
    "failure": (m.Failure(b"signed", "", ERROR), JOB | {"attempt": "", "error": PACKED}),
    "cancel": (m.Cancel(b"signed", True), JOB | {"timed_out": True}),
    "ping": (m.Ping("inbox"), {"reply_to": "inbox"}),
    "pong": (
        m.Pong(True, False, 5.0, 2),
        {"as_peer": True, "as_submitter": False, "clock": 5.0, "protocol": 2},
    ),
    "question": (
        m.Question("inbox", ["job"], True),
        {"reply_to": "inbox", "job_ids": ["job"], "with_job": True},
    ),
    "answer": (
        m.Answer(
            1.0,
            {"job": m.StatusUpdate(m.Report(m.JobState.CANCELLED, ERROR, at=1.0), b"d")},
            b"signed",
            None,
        ),
        {"at": 1.0, "statuses": {"job": REPORT | {"digest": b"d"}}, **JOB, "error": []},
    ),
    "marker": (m.Marker(1.0), {"at": 1.0}),
    "status": (
        m.StatusUpdate(m.Report(m.JobState.CANCELLED, ERROR, at=1.0), b"digest"),
        REPORT | {"digest": b"digest"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_message_keeps_its_bytes_and_refuses_a_field_of_another_type(name):
    body, fields = CASES[name]
    assert (body.TYPE, pack(body.encode("a"))) == (name, pack(fields))
    assert body.decode(unpack(pack(fields | {"later": 1}))).encode("b") == fields
    for field in fields:
        with raises(MALFORMED):
            body.decode(fields | {field: "1" if type(fields[field]) is int else 1})


def test_a_cancel_need_not_say_whether_it_timed_out():
    assert m.Cancel.decode(JOB) == m.Cancel(b"signed", timed_out=False)


def test_a_message_in_another_inbox_is_refused():
    wake = SimpleNamespace(type="wake", body=JOB)
    assert m.read_body(wake, m.WORK) == m.Wake(b"signed")
    with raises(MALFORMED):
        m.read_body(wake, m.CONTROL)
