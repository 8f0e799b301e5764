"""How deep each pass of the exact search looks, and how wide its numbers are.

Everything here follows from the job and from row counts, so all parties work it out alike.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc.cuckoo import CHOICES

# With `scale: none`, rounding may swap only distances within 1e-18. That needs 60.8 bits.
_UNSCALED_FRACTION_BITS = 61
# For distances that are shown, inverted or transformed, where even tiny ones must be right.
_SHOWN_FRACTION_BITS = 90
# Bits before the point in each pass. The last is the limit: about 3e38.
_SCALED_RANGES = (8, 16, 72, 128)
_UNSCALED_RANGES = (40, 40, 72, 128)
MAX_RANGE_BITS = 128

# Buckets in a party's first table, as a multiple of the depth at which k rows are expected in
# every party's list. More buckets cost comparisons, and fewer cost second passes. These certify
# about nine queries in ten or more, on independent normal columns.
_DEPTH_FOR_TWO, _DEPTH_FOR_MORE = 0.8, 0.6
# Below this many candidates in all, doubling the depth costs less than a second pass would.
_SMALL_JOB = 3000


def fraction_bits(job: KnnJob) -> int:
    """Bits after the point. Each party rounds by half a unit, for each of the two rows compared."""
    party_bits = (len(job.parties) - 1).bit_length()
    if job.opens_neighbours or job.protocol != "exact":
        return _SHOWN_FRACTION_BITS + party_bits
    if job.scale == "none":
        return _UNSCALED_FRACTION_BITS + party_bits
    # 2**-27 is under 1e-8. Manhattan distances are not squared, and squaring magnifies errors.
    return (27 if job.metric == "euclidean" else 30) + party_bits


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
    ranges = _SCALED_RANGES if job.scale == "standard" else _UNSCALED_RANGES
    # The k-th distance varies most for small k, so those look a little deeper.
    expected = rows * ((k + 1) / rows) ** (1 / parties)
    depth = expected * (_DEPTH_FOR_TWO if parties == 2 else _DEPTH_FOR_MORE)
    for level in count(1 if queries * parties * depth < _SMALL_JOB else 0):
        buckets = CHOICES * math.ceil(max(depth * 2**level, 2 * k) / CHOICES)
        if parties * buckets > 0.75 * rows:
            buckets = 0
        range_bits = ranges[min(level, len(ranges) - 1)]
        yield Pass(parties, rows, buckets, fraction_bits(job), range_bits)
        if not buckets and range_bits == MAX_RANGE_BITS:
            return
