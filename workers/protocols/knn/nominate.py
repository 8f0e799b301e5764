"""Placing a party's nearest rows in buckets, one to a bucket. Nothing here is sent."""

from dataclasses import dataclass

import numpy as np

from fedwarren.workers.mpc import cuckoo
from fedwarren.workers.mpc.fetch import Layout
from fedwarren.workers.protocols.knn.distances import nearest_rows
from fedwarren.workers.protocols.knn.features import Floats, Rows


@dataclass(frozen=True, repr=False)
class Nominees:
    """For each query and bucket, the row placed there, or -1 for none."""

    rows: Rows
    # For each query, the nearest row that was left out.
    first_left_out: Rows


def nominate(layout: Layout, distances: Floats) -> Nominees:
    """Insert each query's rows nearest first, until one finds no place."""
    nearest = nearest_rows(distances, layout.buckets + 1)
    tables = [cuckoo.place(choices, layout.buckets) for choices in layout.buckets_of(nearest)]
    occupants = np.array([occupant for occupant, _ in tables])
    return Nominees(
        np.where(occupants == cuckoo.EMPTY, -1, np.take_along_axis(nearest, occupants, axis=1)),
        nearest[np.arange(len(nearest)), [placed for _, placed in tables]],
    )
