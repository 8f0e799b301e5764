"""Errors. The reasons for them are in this package, a module to a topic."""

import importlib
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar

# The longest name that a column may have, and so that an error may carry.
MAX_COLUMN_NAME = 256


class Fault(Enum):
    """What sort of failure this is, which decides the exit code and whether to try again."""

    BAD_INPUT = "bad-input"
    REFUSED = "refused"
    TRANSIENT = "transient"
    FATAL = "fatal"

    @property
    def exit_code(self) -> int:
        return {Fault.BAD_INPUT: 2, Fault.REFUSED: 3}.get(self, 1)


@dataclass(frozen=True)
class Reason:
    """A cause of failure. Only its code travels; whoever receives it looks up the sentence.

    The sentence gives the cause and the fix, and may mention `{party}` and `{column}`.
    """

    code: str
    fault: Fault
    sentence: str

    by_code: ClassVar[dict[str, "Reason"]] = {}

    def __post_init__(self) -> None:
        if Reason.by_code.setdefault(self.code, self) is not self:
            raise ValueError(f"two reasons have the code {self.code}")

    def __reduce__(self) -> tuple[Any, ...]:
        # Reasons are compared with `is`, so a copy must be the original.
        return _reason_with, (self.code,)


def _reason_with(code: str) -> Reason:
    importlib.import_module(f"{__name__}.encoding")  # which loads every topic
    return Reason.by_code[code]


class FedwarrenError(Exception):
    """A failure with a known cause.

    `detail` is for this party's own log and terminal, and may hold paths, ids and cell values.
    Others get `reason.code`, `party` and `column`, and nothing else. `party` is the one at
    fault; None means the party that raised the error.
    """

    def __init__(
        self,
        reason: Reason,
        detail: str | None = None,
        *,
        party: str | None = None,
        column: str | None = None,
    ) -> None:
        super().__init__(reason.code)
        self.reason = reason
        self.detail = detail
        self.party = party
        self.column = column

    def public(self, raised_by: str = "this party") -> str:
        """The sentence that other parties and the submitter may read."""
        return self.reason.sentence.format(party=self.party or raised_by, column=self.column)

    def __str__(self) -> str:
        return self.detail or self.public()

    def __reduce__(self) -> tuple[Any, ...]:
        # By default `__init__` would be called with `args`, which are not its arguments.
        return _blank_error, (type(self), *self.args), vars(self)


def _blank_error(kind: type[FedwarrenError], *args: object) -> FedwarrenError:
    return kind.__new__(kind, *args)
