"""Into how many batches a long search is cut, so that it can go on after an interruption."""

import time

from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.parameters import (
    BATCH_EFFORT,
    BATCH_EFFORT_A_SECOND,
    BATCHES,
    CANDIDATE_EFFORT,
    FEWEST_BATCHES,
    LATENCY_TRIALS,
    LONG_EFFORT,
)
from fedwarren.workers.protocols.knn.passes import plan_passes


def agree_on_batches(parties: Parties, job: KnnJob, rows: int, queries: int) -> list[int]:
    """The batches in each shard, at first and once interrupted. A short search has 1, unasked.

    Small batches lose little when the line is cut, but each waits for some hundreds of trips. So
    parties that are far apart take fewer, until their line has shown that it can fail.

    Inputs: each party gives the number that suits the delay that it measures.
    Learns: everyone gets those numbers, which follow from row counts and the network alone.
    Follows: no paper.
    """
    queries //= job.shards
    effort = queries * _effort_of_a_query(job, rows, queries)
    if effort < LONG_EFFORT or queries < 2:
        return [1, 1]
    least, most = BATCH_EFFORT
    fine = min(max(BATCHES, effort // most), effort // least, queries)
    own = min(fine, int(effort / max(_delay(parties) * BATCH_EFFORT_A_SECOND, 1)))
    return [max(FEWEST_BATCHES, min(parties.share_value("knn/batches", own, int).values())), fine]


def batches_from(start: int, queries: int, count: int) -> list[range]:
    """The queries from `start` on, in batches of which `count` would hold them all."""
    size = max(1, -(-queries // count))
    return [range(at, min(at + size, queries)) for at in range(start, max(queries, 1), size)]


def _effort_of_a_query(job: KnnJob, rows: int, queries: int) -> int:
    """Roughly, in the traffic that one training row takes between two parties."""
    candidates = next(plan_passes(job, rows, queries)).candidates if job.protocol == "exact" else 0
    return (len(job.parties) - 1) * rows + CANDIDATE_EFFORT * candidates


def _delay(parties: Parties) -> float:
    """The seconds that a message takes to arrive. Two swaps in a row take a trip each way."""
    times = []
    for _ in range(LATENCY_TRIALS + 2):
        parties.share_value("knn/delay", True, bool)
        times.append(time.perf_counter())
    return min(after - before for before, after in zip(times, times[2:], strict=False)) / 2
