"""Every message that members send each other about jobs. docs/submitting.md has the format.

A class's fields are the keys of its message's body, in order. Reading checks each one's exact
type, and leaves other keys for later versions.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from enum import StrEnum
from typing import Any, ClassVar, Self, get_origin

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.encoding import pack_error, unpack_error
from fedwarren.jobs.errors.service import CANCELLED
from fedwarren.jobs.errors.transport import MALFORMED
from fedwarren.jobs.messaging.envelope import Message
from fedwarren.jobs.spec.fields import NAME

# `work` is read when there is room for a job, and `control` even while jobs run. A submitter
# reads only `status`, so it may share a name with a worker and take none of its messages.
INBOXES = WORK, CONTROL, STATUS = "work", "control", "status"
# Not a durable inbox: only a worker that is running hears these.
QUESTIONS = "questions"
MAX_JOBS_ASKED = 1000
# The `progress` of a job whose tables and ids its party has deleted.
FORGOTTEN = "forgotten"

MAX_PATIENCE_SECONDS = 32.0

_TOKEN = re.compile(r"[0-9a-f]{24}")
_REPLY_INBOX = re.compile(r"[0-9A-Za-z]{1,64}")


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_final(self) -> bool:
        return self not in (JobState.QUEUED, JobState.RUNNING)

    @classmethod
    def after(cls, error: FedwarrenError) -> "JobState":
        return cls.CANCELLED if error.reason is CANCELLED else cls.FAILED


@dataclass(frozen=True)
class Body:
    TYPE: ClassVar[str]
    INBOX: ClassVar[str]

    def encode(self, sender: str) -> dict[str, Any]:
        return {
            name: pack_error(value, sender) if name == "error" else value
            for name, value in vars(self).items()
        }

    @classmethod
    def decode(cls, body: Mapping[str, Any]) -> Self:
        values = {}
        for field in fields(cls):
            value = body.get(field.name, field.default if field.default is not MISSING else None)
            if field.name == "error":
                values[field.name] = unpack_error(_exactly(list, value))
            else:
                values[field.name] = _exactly(get_origin(field.type) or field.type, value)
        decoded = cls(**values)
        _require(decoded._is_valid())
        return decoded

    def _is_valid(self) -> bool:
        return True


@dataclass(frozen=True)
class Submission(Body):
    """Submitter to leader: run this job. `Order` is this message with its signature."""

    TYPE, INBOX = "job", WORK
    job: str  # as JSON


@dataclass(frozen=True)
class AboutJob(Body):
    """Carries the submitter's signed message, so its recipient need not know of the job yet."""

    job: bytes


@dataclass(frozen=True)
class Wake(AboutJob):
    """To the leader: this job may be able to move on."""

    TYPE, INBOX = "wake", WORK


@dataclass(frozen=True)
class Knock(AboutJob):
    """Leader to a party that did not join in time: answer with `Wake` once you are free."""

    TYPE, INBOX = "knock", WORK


@dataclass(frozen=True)
class Invite(AboutJob):
    """A party to the next in name order: join this attempt."""

    TYPE, INBOX = "invite", WORK
    attempt: str
    step: str
    earlier: dict[str, str]  # the attempts that this step builds on, by step
    patience: float  # how many seconds to wait for the others

    def _is_valid(self) -> bool:
        tokens = [self.attempt, *self.earlier.values()]
        are_tokens = all(isinstance(each, str) and _TOKEN.fullmatch(each) for each in tokens)
        return are_tokens and 0 < self.patience <= MAX_PATIENCE_SECONDS


@dataclass(frozen=True)
class Verdict(AboutJob):
    """Leader to followers: commit this attempt's tables or, given an error, none."""

    TYPE, INBOX = "verdict", CONTROL
    attempt: str
    error: FedwarrenError | None


@dataclass(frozen=True)
class Failure(AboutJob):
    """Between the leader and a follower: this attempt, or with none named the job, can't go on."""

    TYPE, INBOX = "failure", CONTROL
    attempt: str
    error: FedwarrenError

    def _is_valid(self) -> bool:
        return self.error is not None


@dataclass(frozen=True)
class Cancel(AboutJob):
    """Submitter to every party: end this job, unless it is decided."""

    TYPE, INBOX = "cancel", CONTROL
    timed_out: bool = False


@dataclass(frozen=True)
class Ping(Body):
    TYPE, INBOX = "ping", CONTROL
    reply_to: str  # an inbox of the sender's that lasts only while it listens

    def _is_valid(self) -> bool:
        return bool(_REPLY_INBOX.fullmatch(self.reply_to))


@dataclass(frozen=True)
class Pong(Body):
    """How the policy of the party that was pinged lists the sender. It goes to `reply_to`."""

    TYPE = "pong"
    as_peer: bool
    as_submitter: bool
    clock: float  # the party's, in seconds since 1970
    protocol: int  # the version that it speaks in a job

    def _is_valid(self) -> bool:
        return math.isfinite(self.clock)


@dataclass(frozen=True)
class Marker(Body):
    """A submitter to itself: when this arrives, all earlier news has been read."""

    TYPE, INBOX = "marker", STATUS
    at: float


@dataclass(frozen=True)
class Report:
    """One party's word on a job, as it is sent and as the submitter keeps it."""

    state: JobState
    error: FedwarrenError | None = None
    waiting_for: str = ""
    progress: str = ""
    at: float = 0.0

    def body(self, party: str) -> dict[str, Any]:
        return {**vars(self), "error": pack_error(self.error, party)}

    @classmethod
    def from_body(cls, body: Mapping[str, Any]) -> Self:
        values = [body.get(field.name) for field in fields(cls)]
        state, error, waiting_for, progress, at = map(
            _exactly, (str, list, str, str, float), values
        )
        _require(state in list(JobState))
        _require(bool(error) == (state in (JobState.FAILED, JobState.CANCELLED)))
        return cls(JobState(state), unpack_error(error), waiting_for[:64], progress[:200], at)

    def replaces(self, earlier: "Report") -> bool:
        return not earlier.state.is_final and (self.state.is_final or self.at >= earlier.at)


@dataclass(frozen=True)
class StatusUpdate(Body):
    """A party to the submitter. The report's fields lie beside the job's digest."""

    TYPE, INBOX = "status", STATUS
    report: Report
    digest: bytes

    def encode(self, sender: str) -> dict[str, Any]:
        return {**self.report.body(sender), "digest": self.digest}

    @classmethod
    def decode(cls, body: Mapping[str, Any]) -> Self:
        return cls(Report.from_body(body), _exactly(bytes, body.get("digest")))


@dataclass(frozen=True)
class Question(Body):
    """Submitter to a party: how do these jobs of mine stand?"""

    TYPE, INBOX = "question", QUESTIONS
    reply_to: str  # as in `Ping`
    job_ids: list[str]
    with_job: bool = False  # for a submitter that has no record of the one job that it names

    def _is_valid(self) -> bool:
        are_ids = all(isinstance(each, str) and NAME.fullmatch(each) for each in self.job_ids)
        are_few = len(self.job_ids) <= (1 if self.with_job else MAX_JOBS_ASKED)
        return are_ids and are_few and bool(_REPLY_INBOX.fullmatch(self.reply_to))


@dataclass(frozen=True)
class Answer(Body):
    """What a party's ledger holds of the asker's own jobs. It goes to `reply_to`."""

    TYPE = "answer"
    at: float  # by the party's clock
    statuses: dict[str, StatusUpdate]
    job: bytes  # as the submitter signed it, if that was asked for
    error: FedwarrenError | None  # why the ledger could not be read

    def encode(self, sender: str) -> dict[str, Any]:
        statuses = {job_id: each.encode(sender) for job_id, each in self.statuses.items()}
        return super().encode(sender) | {"statuses": statuses}

    @classmethod
    def decode(cls, body: Mapping[str, Any]) -> Self:
        statuses = {
            job_id: StatusUpdate.decode(_exactly(dict, each))
            for job_id, each in _exactly(dict, body.get("statuses")).items()
        }
        return super().decode({**body, "statuses": statuses})

    def _is_valid(self) -> bool:
        return math.isfinite(self.at)


_KINDS = (
    Question,
    Submission,
    Wake,
    Knock,
    Invite,
    Verdict,
    Failure,
    Cancel,
    Ping,
    Marker,
    StatusUpdate,
)
_BY_ROUTE: dict[tuple[str, str], type[Body]] = {(kind.INBOX, kind.TYPE): kind for kind in _KINDS}


def read_body(message: Message, inbox: str) -> Body:
    """What a message says, if it is well formed and of a type that belongs in this inbox."""
    _require((inbox, message.type) in _BY_ROUTE)
    return _BY_ROUTE[inbox, message.type].decode(message.body)


def _exactly(kind: object, value: Any) -> Any:
    _require(type(value) is kind)
    return value


def _require(condition: bool) -> None:
    if not condition:
        raise FedwarrenError(MALFORMED)
