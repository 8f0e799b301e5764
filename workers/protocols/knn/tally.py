"""From a query's neighbours to its scores, which only the label party sees."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.one_hot import one_hot
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import LABEL_MAGNITUDE_BITS
from fedwarren.workers.mpc.prg import Words
from fedwarren.workers.protocols.knn.candidates import Labels
from fedwarren.workers.protocols.knn.features import Floats, Rows
from fedwarren.workers.protocols.knn.passes import Pass


@dataclass(frozen=True, repr=False)
class Targets:
    """The training rows' class numbers, or their values if `classes` is 0."""

    classes: int
    values: Floats | None  # None at every party but the label party


class Tally(ABC):
    """Collects the answers to a shard's queries. They stay zero at the other parties."""

    def __init__(self, job: KnnJob, targets: Targets, queries: int) -> None:
        self._job, self._targets = job, targets
        # [query, k of the job, class]: each class's share of the vote, or one mean.
        self.scores = np.zeros((queries, len(job.k), targets.classes or 1))
        self.labels = Labels(job.label_party, 0, None)
        # For each of these numbers, that many nearest neighbours must come first.
        self.cuts = list(job.k)

    @abstractmethod
    def open(self, session: Session, knn_pass: Pass, queries: Rows, nearest: Words) -> None:
        """Score queries from shares of their neighbours, [query, rank, field, word]."""

    def _open_sums(self, session: Session, shares: Words, bits: int) -> Words | None:
        """Show the label party the sums over the first k ranks, for each k of the job."""
        sums = shares.copy()
        for rank in range(1, sums.shape[1]):
            sums[:, rank] = ring.add(sums[:, rank - 1], sums[:, rank])
        return self._open(session, sums[:, np.array(self._job.k) - 1], bits)

    def _open(self, session: Session, shares: Words, bits: int) -> Words | None:
        """Show shared numbers to the label party alone, and none of the bits above the ring."""
        shares = ring.truncate(shares, bits)
        if session.channel.name != self._job.label_party:
            session.channel.send("knn/open", shares)
            return None
        theirs = session.channel.receive("knn/open", np.uint64, shares.shape)
        return ring.truncate(ring.add(shares, theirs), bits)


class Votes(Tally):
    """Counts the neighbours in each class.

    Inputs: shares of each neighbour's class number.
    Learns: the label party gets the counts for each k, but not which rows gave them.
    Follows: claim 9 of CN114358311A.
    """

    def __init__(self, job: KnnJob, targets: Targets, queries: int) -> None:
        super().__init__(job, targets, queries)
        numbers = None if targets.values is None else ring.from_floats(targets.values, 1)
        self.labels = Labels(job.label_party, max(1, (targets.classes - 1).bit_length()), numbers)

    def open(self, session: Session, knn_pass: Pass, queries: Rows, nearest: Words) -> None:
        classes, bits = self._targets.classes, max(self._job.k).bit_length()
        votes = one_hot(session, nearest[:, :, 1, 0], self.labels.bits, classes, bits)
        if (counts := self._open_sums(session, votes[..., None], bits)) is not None:
            self.scores[queries] = counts[..., 0] / np.array(self._job.k)[:, None]


class Means(Tally):
    """Averages the neighbours' labels.

    Inputs: shares of each neighbour's label, in fixed point at a scale known to the label party.
    Learns: the label party gets their sum for each k. It holds the labels, so a sum of few, or
        the difference between two, can show it which rows they were: see `consent.py`.
    Follows: claim 9 of CN114358311A.
    """

    def __init__(self, job: KnnJob, targets: Targets, queries: int) -> None:
        super().__init__(job, targets, queries)
        bits, numbers = LABEL_MAGNITUDE_BITS + 1 + max(job.k).bit_length(), None
        if targets.values is not None:
            self._exponent = math.frexp(np.abs(targets.values).max())[1] - LABEL_MAGNITUDE_BITS
            whole = np.rint(np.ldexp(targets.values, -self._exponent))
            above, below = (ring.from_floats(np.maximum(side, 0), 2) for side in (whole, -whole))
            numbers = ring.truncate(ring.subtract(above, below), bits)
        self.labels = Labels(job.label_party, bits, numbers)

    def open(self, session: Session, knn_pass: Pass, queries: Rows, nearest: Words) -> None:
        bits = self.labels.bits
        if (sums := self._open_sums(session, nearest[:, :, 1], bits)) is not None:
            is_negative = ring.shift_left(sums, 1 - bits, 1) != 0
            negated = ring.truncate(ring.subtract(np.zeros_like(sums), sums), bits)
            means = ring.to_floats(np.where(is_negative, negated, sums)) / self._job.k
            self.scores[queries] = np.ldexp(means[..., None], self._exponent) * (
                1 - 2 * is_negative
            )


class Neighbours(Tally):
    """Shows the label party the neighbours themselves, and it scores them alone.

    Inputs: shares of each neighbour's key.
    Learns: the label party gets each neighbour's row and distance. Less its own part, that is
        the others' part of the distance. This needs the `neighbours` disclosure.
    Follows: claims 8 and 9 of CN114358311A.
    """

    def __init__(self, job: KnnJob, targets: Targets, queries: int) -> None:
        super().__init__(job, targets, queries)
        self.cuts = list(range(max(job.k)))
        self.rows = np.zeros((queries, max(job.k)), np.int64)
        self.distances = np.zeros((queries, max(job.k)))

    def open(self, session: Session, knn_pass: Pass, queries: Rows, nearest: Words) -> None:
        if (keys := self._open(session, nearest[:, :, 0], knn_pass.key_bits)) is not None:
            rows = (keys[..., 0] % np.uint64(1 << knn_pass.row_bits)).astype(np.int64)
            units = ring.to_floats(ring.shift_left(keys, -knn_pass.row_bits, keys.shape[-1]))
            self.record(queries, rows, np.ldexp(units, -knn_pass.fraction_bits))

    def record(self, queries: Rows, rows: Rows, sums: Floats) -> None:
        """Score queries from their sorted neighbours and sums of partial distances."""
        assert self._targets.values is not None
        sums = np.maximum(sums, 0)  # `dispersion_weighted` can push the nearest below zero
        distances = sums if self._job.metric == "manhattan" else np.sqrt(sums)
        self.rows[queries], self.distances[queries] = rows, distances
        weights = np.ones(rows.shape)
        if self._job.weights == "distance":
            # As in scikit-learn, rows at distance 0 take the whole vote.
            with np.errstate(divide="ignore"):
                weights = np.where(distances[:, :1] == 0, distances == 0, 1 / distances)
        values = self._targets.values[rows]
        for index, k in enumerate(self._job.k):
            totals = weights[:, :k].sum(axis=1, keepdims=True)
            if self._targets.classes:
                votes = np.zeros((len(rows), self._targets.classes))
                cells = (np.arange(len(rows))[:, None], values[:, :k].astype(np.int64))
                np.add.at(votes, cells, weights[:, :k])
            else:
                votes = (values[:, :k] * weights[:, :k]).sum(axis=1, keepdims=True)
            self.scores[queries, index] = votes / totals


def tally_for(job: KnnJob, targets: Targets, queries: int) -> Tally:
    """The tally that opens the least that the job needs."""
    if job.opens_neighbours:
        return Neighbours(job, targets, queries)
    return (Votes if targets.classes else Means)(job, targets, queries)
