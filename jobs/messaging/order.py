"""A job as its submitter signed it. docs/submitting.md has the format."""

import hashlib
import json
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pydantic_core

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import BAD_JOB
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.errors.transport import MALFORMED
from fedwarren.jobs.keys.identity import Identity, Keyring
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.messaging.messages import Submission
from fedwarren.jobs.packing import pack
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.jobs.spec.fields import MAX_TIMEOUT, NAME, NAME_RULE
from fedwarren.jobs.spec.kinds import JOB_KINDS, Job

MAX_JOB_BYTES = 4 << 20
CLOCK_SLACK_SECONDS = 3600.0

# Parties know a job by its text, so that must not follow the order of fields in our classes.
# These come first, and any others after them by name.
_FIRST_FIELDS = """version parties timeout shards kind dataset label_party train query id label
    event k task features ids scale bins special categorical cuts ranges merge min_share max_bins
    select encode compare metric weights neighbours protocol publish_cuts transform_bins"""


def _text_of(job: Job) -> str:
    fields = job.model_dump(mode="json", exclude_defaults=True)
    names = [name for name in [*_FIRST_FIELDS.split(), *sorted(fields)] if name in fields]
    return pydantic_core.to_json({name: fields[name] for name in names}).decode()


@dataclass(frozen=True)
class Order:
    """A job as its submitter signed it. Parties pass `signed` on, and each checks it."""

    job_id: str
    submitter: str
    parties: tuple[str, ...]  # in name order
    deadline: float
    text: str = field(repr=False)
    signed: bytes = field(repr=False)
    federation: str | None  # None if it was stored before signatures named one
    # Of a forgotten job, whose text is no longer the one that was signed.
    kept_digest: bytes | None = None

    @classmethod
    def sign(cls, identity: Identity, job_id: str, job: Job, federation: str = "") -> Self:
        if not NAME.fullmatch(job_id):
            raise FedwarrenError(BAD_USAGE, f"{job_id!r} cannot be a job's id. Use {NAME_RULE}.")
        body = Submission(_text_of(job)).encode(identity.certificate.name)
        deadline = time.time() + job.timeout
        message = envelope.sign(
            identity, Submission.TYPE, job.parties, job_id, deadline, body, federation
        )
        return cls.read(message)

    def signed_for(self, federation: str, identity: Identity) -> Self:
        """The same job, with the same digest and deadline, under a new signature."""
        fields = (
            self.parties,
            self.job_id,
            self.deadline,
            Submission(self.text).encode(identity.certificate.name),
        )
        message = envelope.sign(identity, Submission.TYPE, *fields, federation)
        return replace(self, signed=message.signed, federation=federation)

    @classmethod
    def verify(
        cls, keyring: Keyring, signed: bytes, federation: str, *, is_own: bool = False
    ) -> Self:
        """Check the signature. An overdue job passes, so that it can be reported as failed."""
        return cls.read(
            envelope.verify(keyring, signed, now=0, federation=federation, is_own=is_own)
        )

    @classmethod
    def read(cls, message: envelope.Message) -> Self:
        text = Submission.decode(message.body).job
        latest = time.time() + MAX_TIMEOUT + CLOCK_SLACK_SECONDS
        if message.type != Submission.TYPE or not NAME.fullmatch(message.job_id):
            raise FedwarrenError(MALFORMED)
        if len(message.signed) > MAX_JOB_BYTES or not message.expires < latest:
            detail = f"A job may take {MAX_JOB_BYTES >> 20} MiB, and a week. List fewer `ids`."
            raise FedwarrenError(BAD_JOB, detail)
        parties = tuple(sorted(message.recipients))
        rest = message.expires, text, message.signed, message.federation
        return cls(message.job_id, message.sender, parties, *rest)

    @cached_property
    def job(self) -> Job:
        try:
            fields = pydantic_core.from_json(self.text)
        except ValueError as error:
            raise FedwarrenError(BAD_JOB, f"The job is not JSON: {error}.") from None
        job = parse_job(fields)
        if tuple(sorted(job.parties)) != self.parties:
            raise FedwarrenError(BAD_JOB, "The job's `parties` are not its message's recipients.")
        return job

    @cached_property
    def digest(self) -> bytes:
        """The same whenever this submitter sends this job under this id."""
        signed = [self.submitter, self.job_id, self.text]
        return self.kept_digest or hashlib.sha256(pack(signed)).digest()

    def without_ids(self) -> Self:
        """What is kept of a forgotten job: enough to know it again, and too little to run it."""
        fields = json.loads(self.text)
        personal = JOB_KINDS[fields["kind"]].personal_fields
        text = json.dumps({name: value for name, value in fields.items() if name not in personal})
        return replace(self, text=text, signed=b"", kept_digest=self.digest)

    @property
    def is_forgotten(self) -> bool:
        return not self.signed

    @property
    def binding(self) -> bytes:
        """What two parties must both hold before they talk of this job."""
        return pack([self.digest, self.federation])

    @property
    def leader(self) -> str:
        """The first party, which starts every attempt and decides how the job ends."""
        return self.parties[0]

    @property
    def followers(self) -> tuple[str, ...]:
        return self.parties[1:]
