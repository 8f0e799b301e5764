"""The patent's protocols, which send disguised distances and find approximate neighbours."""

from collections.abc import Callable

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.knn import TOO_FAR
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.parameters import MAX_RANGE_BITS
from fedwarren.workers.protocols.knn.distances import blocks, nearest_rows, partial_distances
from fedwarren.workers.protocols.knn.features import Floats, Space
from fedwarren.workers.protocols.knn.passes import fraction_bits
from fedwarren.workers.protocols.knn.tally import Neighbours


def transform(distances: Floats, protocol: str, bins: int) -> Floats:
    """Disguise one query's distances without reversing the order of any two.

    Follows: claims 4 (`bin_mean`), 5 (`rank_weighted`) and 6 (`dispersion_weighted`) of
        CN114358311A. Claim 6 gives no formula, so that one is ours.
    """
    order = np.argsort(distances)
    ordered, count = distances[order], len(distances)
    is_new = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    smaller = np.maximum.accumulate(np.arange(count) * is_new)
    starts = np.flatnonzero(np.diff(smaller * bins // count, prepend=-1))
    sizes = np.diff(starts, append=count)
    # Measured from the bin's least value, so that a bin of equal values has exactly that mean.
    above_least = ordered - np.repeat(ordered[starts], sizes)
    means = ordered[starts] + np.add.reduceat(above_least, starts) / sizes
    disguised = np.repeat(means, sizes)

    if protocol == "rank_weighted":
        disguised *= smaller + 1
    elif protocol == "dispersion_weighted" and len(means) > 1:
        offsets = ordered - disguised
        deviations = np.sqrt(np.add.reduceat(offsets * offsets, starts) / sizes)
        gaps = np.diff(means, prepend=-np.inf, append=np.inf)
        reach = np.minimum(gaps[:-1], gaps[1:]) / 2
        offsets /= np.repeat(np.where(deviations > 0, deviations, np.inf), sizes)
        disguised += np.repeat(reach, sizes) * np.tanh(offsets)

    result = np.empty(count)
    result[order] = np.maximum.accumulate(disguised)  # rounding must not reverse the order either
    return result


def search_transformed(
    parties: Parties,
    job: KnnJob,
    space: Space,
    tally: Neighbours,
    progress: Callable[[float], None],
) -> None:
    """Add everyone's transformed distances at the label party, which takes the k smallest.

    Inputs: each party gives its columns.
    Learns: the label party gets every other party's transformed distance from each query to each
        row: with `bin_mean` the row's quantile bin and that bin's mean, and with the other two
        the whole ranking as well. The others learn nothing. This needs `transformed-distances`.
    Follows: claims 1, 7 and 8 of CN114358311A.
    """
    total, bits = len(space.queries), fraction_bits(job)
    ready = np.empty(0, np.uint8)
    for block in blocks(total, len(space.train)):
        queries = np.arange(block.start, block.stop)
        own = partial_distances(space, queries, bits).sum(axis=1) * 2.0**-bits
        for distances, own_row in zip(own, space.own_rows[block], strict=True):
            others = np.arange(len(distances)) != own_row if own_row >= 0 else slice(None)
            if distances[others].max() >= 2.0**MAX_RANGE_BITS:
                raise FedwarrenError(TOO_FAR)
            distances[others] = transform(distances[others], job.protocol, job.transform_bins)

        if parties.name == job.label_party:
            fused = np.zeros_like(own)
            for name in parties.names:
                if name == parties.name:
                    fused += own
                    continue
                fused += parties.channels[name].receive("knn/transformed", np.float64, own.shape)
                if block.stop < total:
                    parties.channels[name].send("knn/ready", ready)
            rows = nearest_rows(fused[:, None], max(job.k))
            tally.record(queries, rows, np.take_along_axis(fused, rows, axis=1))
        else:
            channel = parties.channels[job.label_party]
            if block.start:  # a fast party stays one block ahead, so that nothing piles up
                channel.receive("knn/ready", np.uint8, (0,))
            channel.send("knn/transformed", own)
        progress(block.stop / total)
