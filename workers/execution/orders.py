"""What a daemon and its job process tell each other, over a socket that only they hold."""

import errno
import traceback
from dataclasses import dataclass
from typing import Self

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.encoding import pack_error, unpack_error
from fedwarren.jobs.errors.service import JOB_PROCESS_DIED, UNEXPECTED
from fedwarren.jobs.messaging.order import Order
from fedwarren.workers.ledger.attempts import Attempt


@dataclass(frozen=True)
class Assignment:
    order: Order
    attempt: Attempt
    # How long to wait for the other parties to join.
    patience: float


@dataclass(frozen=True)
class PhaseUpdate:
    """Sent first when all parties have joined."""

    phase: str
    done: float
    is_new: bool  # whether the attempt enters this phase for the first time
    is_long: bool = False  # whether it keeps checkpoints
    outlook: str = ""  # what is still to go, in words


@dataclass(frozen=True)
class Finished:
    """The job process has done its part, or is ready for its first."""


@dataclass(frozen=True)
class Failed:
    """From the job process, why it stopped. To it, why it must."""

    fields: list[str]
    detail: str | None
    trace: str | None = None

    @classmethod
    def of(cls, cause: Exception, party: str) -> Self:
        error = as_known(cause)
        is_known = isinstance(cause, FedwarrenError)
        trace = None if is_known else "".join(traceback.format_exception(cause))
        return cls(pack_error(error, party), error.detail, trace)

    @property
    def error(self) -> FedwarrenError:
        return unpack_error(self.fields, self.detail) or FedwarrenError(UNEXPECTED)


def as_known(cause: Exception) -> FedwarrenError:
    """Any exception as an error whose public part says nothing of the data."""
    if isinstance(cause, FedwarrenError):
        return cause
    if isinstance(cause, MemoryError) or getattr(cause, "errno", None) == errno.ENOMEM:
        return FedwarrenError(JOB_PROCESS_DIED)
    detail = f"Unexpected {type(cause).__name__}: {cause}. Please report this as a bug."
    return FedwarrenError(UNEXPECTED, detail)
