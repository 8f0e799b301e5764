"""The shape that every kind of job has, so that a worker can run any of them."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, TypeVar

import pyarrow as pa

from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.protocols.dataset import Dataset
from fedwarren.workers.protocols.guard import Guard

Phase = Literal["read", "align", "search", "count", "fit", "write"]

# What one step leaves for the next, possibly on another replica: msgpack values (text keys, and
# lists rather than tuples) and numeric numpy arrays, nested. It never leaves the party.
State = dict[str, Any]

JobT = TypeVar("JobT", bound=BaseJob)


class Keeper(Protocol):
    """A long step's checkpoints, which outlast the attempt: its plan, then each batch's part."""

    @property
    def count(self) -> int:
        """How many there are. It is the same at every party."""

    def recall(self, number: int) -> State: ...

    def keep(self, state: State, ahead: int) -> None:
        """`ahead` is how many of a resumed attempt's batches the next one is worth."""


class Alignments(Protocol):
    """The alignments that a party keeps from job to job: see `kept_alignment.py`."""

    def recall(self, question: bytes, basis: bytes) -> tuple[bytes, bytes] | None:
        """The name of the attempt that last kept one, and its `common`, if its basis was this."""

    def keep(self, question: bytes, dataset: str, basis: bytes, common: bytes) -> None:
        """Replace the question's alignment, under a name that this attempt has at every party."""


@dataclass
class Context:
    """What a party brings to a step."""

    parties: Parties
    datasets: Mapping[str, Dataset]
    guards: Mapping[str, Guard]
    # What every party allows, among the disclosures that bear on the job.
    allowed: frozenset[Disclosure] = frozenset()
    # Told the phase and how much of it is done, from 0 to 1.
    progress: Callable[[Phase, float], None] = lambda phase, done: None
    # Told how many KNN queries are about to run. Raises if the party's budget lacks them.
    charge_queries: Callable[[int], None] = lambda queries: None
    # What each party allows among those.
    offers: Mapping[str, Collection[Disclosure]] = field(default_factory=dict)
    # Column names that the step has shown to everyone, and that its errors may therefore carry.
    shared_names: set[str] = field(default_factory=set)
    # Told that vertical binning is about to show its bins or, if true, to open their counts.
    # Raises if the party's budget lacks a job.
    charge_vertical: Callable[[bool], None] = lambda is_opening: None
    keeper: Keeper | None = None
    alignments: Alignments | None = None
    seconds: dict[Phase, float] = field(default_factory=dict)

    @contextmanager
    def phase(self, name: Phase, done: float = 0) -> Iterator[None]:
        """Add the time spent inside to a phase. Phases do not nest."""
        self.progress(name, done)
        start = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start

    @property
    def is_resumed(self) -> bool:
        """Whether this attempt goes on from an earlier one. Ask before `begin_batches`."""
        return bool(self.keeper and self.keeper.count)

    def begin_batches(self, plan: State, count: int, ahead: int) -> list[State]:
        """The parts of the batches that earlier attempts finished. `end_batch` adds the others.

        A part holds results alone, and no key or share, so each attempt has fresh randomness.
        """
        if count == 1:
            self.keeper = None
        if self.keeper is None:
            return []
        if not self.keeper.count:
            self.keeper.keep(plan, ahead)
            return []
        return [self.keeper.recall(number) for number in range(self.keeper.count)][1:]

    def end_batch(self, part: State, ahead: int) -> None:
        if self.keeper:
            self.keeper.keep(part, ahead)


@dataclass(frozen=True)
class Outcome:
    """What a party gets from a job."""

    tables: dict[str, pa.Table]
    # How many of its own rows the job used.
    rows: int
    # Who learned what beyond their tables, a sentence each, with no value or id in it.
    disclosed: list[str]
    # More JSON fields for run.json.
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Steps(Generic[JobT]):
    """A kind of job. All parties run each step together, on channels that may be new each time.

    `prepare` runs once and returns a plan. `work` runs once for each shard number below
    `job.shards`, in any order, and returns a part. `finish` gets the parts in shard order.
    """

    prepare: Callable[[JobT, Context], State]
    work: Callable[[JobT, Context, State, int], State]
    finish: Callable[[JobT, Context, State, Sequence[State]], Outcome]

    def run(self, job: JobT, context: Context) -> Outcome:
        """Run every step here, one after another."""
        keeper = context.keeper
        plan = keeper.recall(0) if keeper and keeper.count else self.prepare(job, context)
        parts = [self.work(job, context, plan, shard) for shard in range(job.shards)]
        return self.finish(job, context, plan, parts)
