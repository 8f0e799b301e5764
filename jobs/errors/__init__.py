"""Errors. The reasons for them are in this package, a module to a topic."""

from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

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
