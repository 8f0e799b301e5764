"""How deep each pass of the exact search looks, and how wide its numbers are.

Everything here follows from the job and from row counts, so all parties work it out alike.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc.cuckoo import CHOICES
from fedwarren.workers.mpc.parameters import (
    DEPTH_FOR_MORE,
    DEPTH_FOR_TWO,
    EUCLIDEAN_FRACTION_BITS,
    MANHATTAN_FRACTION_BITS,
    MAX_RANGE_BITS,
    MOST_NOMINATED_SHARE,
    SCALED_RANGES,
    SHOWN_FRACTION_BITS,
    SMALL_JOB,
    UNSCALED_FRACTION_BITS,
    UNSCALED_RANGES,
)


def fraction_bits(job: KnnJob) -> int:
    """Bits after the point. Each party rounds by half a unit, for each of the two rows compared."""
    party_bits = (len(job.parties) - 1).bit_length()
    if job.opens_neighbours or job.protocol != "exact":
        return SHOWN_FRACTION_BITS + party_bits
    if job.scale == "none":
        return UNSCALED_FRACTION_BITS + party_bits
    if job.metric == "euclidean":
        return EUCLIDEAN_FRACTION_BITS + party_bits
    return MANHATTAN_FRACTION_BITS + party_bits


@dataclass(frozen=True)
class Pass:
    """One try at some queries. A key is a distance, with the row's number in its low bits."""

    parties: int
    rows: int
    # Buckets in each party's cuckoo table, or 0 if every row is a candidate.
    buckets: int
    fraction_bits: int
    range_bits: int

    @property
    def limit(self) -> float:
        """The most that one party's threshold may be, in units."""
        return 2.0 ** (self.range_bits + self.fraction_bits) * (1 - 2**-10)

    @property
    def cap(self) -> float:
        """Stands for infinity in a party's distance: no sum of thresholds is above it."""
        return self.parties * self.limit

    @property
    def distance_bits(self) -> int:
        """Room for a cap from every party, and for the sign of a difference."""
        return self.range_bits + self.fraction_bits + (self.parties**2 - 1).bit_length() + 1

    @property
    def row_bits(self) -> int:
        return (self.rows - 1).bit_length()

    @property
    def key_bits(self) -> int:
        return self.distance_bits + self.row_bits

    @property
    def candidates(self) -> int:
        return self.parties * self.buckets or self.rows


def plan_passes(job: KnnJob, rows: int, queries: int) -> Iterator[Pass]:
    """Ever deeper and wider passes. The last takes every row at the full width."""
    parties, k = len(job.parties), max(job.k)
    ranges = SCALED_RANGES if job.scale == "standard" else UNSCALED_RANGES
    # The k-th distance varies most for small k, so those look a little deeper.
    expected = rows * ((k + 1) / rows) ** (1 / parties)
    depth = expected * (DEPTH_FOR_TWO if parties == 2 else DEPTH_FOR_MORE)
    for level in count(1 if queries * parties * depth < SMALL_JOB else 0):
        buckets = CHOICES * math.ceil(max(depth * 2**level, 2 * k) / CHOICES)
        if parties * buckets > MOST_NOMINATED_SHARE * rows:
            buckets = 0
        range_bits = ranges[min(level, len(ranges) - 1)]
        yield Pass(parties, rows, buckets, fraction_bits(job), range_bits)
        if not buckets and range_bits == MAX_RANGE_BITS:
            return
