"""What a party's policy and ledger say about the people in one of its datasets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

# A place in a column's order: just after this value, as far as this spelling of it.
Boundary = tuple[float, str]


class Boundaries(Protocol):
    """Where earlier jobs divided a dataset's columns. Names are column keys; no label is ""."""

    def read(self, label: str, columns: Sequence[str]) -> dict[str, list[Boundary]]:
        """Each of these columns' boundaries, oldest first."""

    def extend(
        self, label: str, seen: Mapping[str, int], added: Mapping[str, Sequence[Boundary]]
    ) -> set[str]:
        """Durably append to each column in `added` that still has `seen[column]` boundaries.

        Return the other columns, which another job has extended since they were read.
        """


@dataclass(frozen=True)
class Guard:
    # The columns that name a person. With none, every row is another person.
    id: Sequence[str]
    # The fewest people that a result may speak of.
    floor: int
    boundaries: Boundaries
    # The columns that may be a job's label or weight.
    telling: Sequence[str] = ()
