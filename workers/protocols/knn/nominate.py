"""Placing a party's nearest rows in buckets, one to a bucket. Nothing here is sent."""

from dataclasses import dataclass

import numpy as np

from fedwarren.workers.mpc import cuckoo
from fedwarren.workers.mpc.parameters import ROW_PERMUTATION_SEED
from fedwarren.workers.mpc.prg import Prg
from fedwarren.workers.protocols.knn.distances import nearest_rows
from fedwarren.workers.protocols.knn.features import Floats, Rows


def public_permutations(rows: int) -> Rows:
    noise = np.empty((cuckoo.CHOICES, rows), np.uint64)
    Prg(ROW_PERMUTATION_SEED).fill(noise)
    # With the row in the low bits no two are equal, so any sort gives the same order.
    low_bits = np.uint64((1 << rows.bit_length()) - 1)
    tagged = noise & ~low_bits | np.arange(rows, dtype=np.uint64)
    permutations: Rows = (np.sort(tagged) & low_bits).astype(np.int64)
    return permutations


@dataclass(frozen=True, repr=False)
class Nominees:
    """For each query and bucket, the row placed there (-1 for none) and its slot in the bucket."""

    rows: Rows
    slots: Rows
    # For each query, the nearest row that was left out.
    first_left_out: Rows


class Buckets:
    """Every row in three buckets of equal size: each permutation deals them to a third of those."""

    def __init__(self, permutations: Rows, count: int) -> None:
        rows = permutations.shape[1]
        self._third = count // cuckoo.CHOICES
        size = -(-rows // self._third)
        dealt = np.zeros((cuckoo.CHOICES, size * self._third), np.int32)
        dealt[:, :rows] = permutations
        # [slot, bucket]. Slots beyond the last row repeat row 0, and nobody asks for them.
        self.members = np.hstack(list(dealt.reshape(cuckoo.CHOICES, size, self._third)))
        self._positions = np.empty((rows, cuckoo.CHOICES), np.int32)
        for choice, permutation in enumerate(permutations):
            self._positions[permutation, choice] = np.arange(rows)

    def nominate(self, distances: Floats) -> Nominees:
        """Insert each query's rows nearest first, until one finds no place."""
        count = self.members.shape[1]
        thirds = np.arange(cuckoo.CHOICES, dtype=np.int32) * self._third
        nearest = nearest_rows(distances, count + 1)
        candidates = self._positions[nearest] % self._third + thirds
        tables = [cuckoo.place(choices, count) for choices in candidates]
        occupants = np.array([occupant for occupant, _ in tables])
        rows = np.take_along_axis(nearest, occupants, axis=1)
        slots = self._positions[rows, np.arange(count) // self._third] // self._third
        return Nominees(
            np.where(occupants == cuckoo.EMPTY, -1, rows),
            slots.astype(np.int64),
            nearest[np.arange(len(nearest)), [placed for _, placed in tables]],
        )
