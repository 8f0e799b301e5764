"""Splitting a set by digest, so that work fits the cache and a piece travels while more are made.

How many ids a piece has would say something of what they are. So whatever is sent for a piece has
room for the most that it is likely to get, which follows from the counts alone.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import UNLUCKY_HASH
from fedwarren.workers.mpc import okvs
from fedwarren.workers.mpc.digests import piece_numbers
from fedwarren.workers.mpc.parameters import IDS_PER_PIECE, STATISTICAL_BITS
from fedwarren.workers.mpc.prg import Words


def count_for(stored_ids: int) -> int:
    return -(-stored_ids // IDS_PER_PIECE)


def room(ids: int, pieces: int) -> int:
    """So many that some piece gets more with probability under 2**-40, by Bernstein's bound."""
    mean, exponent = ids / pieces, math.log(pieces * 2**STATISTICAL_BITS)
    return min(ids, math.ceil(mean + math.sqrt(2 * mean * exponent) + 2 * exponent / 3))


def store_size(stored_ids: int) -> int:
    """The entries of each piece's store."""
    pieces = count_for(stored_ids)
    return okvs.table_size(room(stored_ids, pieces), pieces)


def split(digests: Words, pieces: int) -> list[NDArray[np.int32]]:
    """The rows of each piece."""
    numbers = piece_numbers(digests, pieces)
    sizes = np.bincount(numbers, minlength=pieces)
    if sizes.max() > room(len(digests), pieces):
        raise FedwarrenError(UNLUCKY_HASH)
    return np.split(np.argsort(numbers, kind="stable").astype(np.int32), sizes.cumsum()[:-1])


@contextmanager
def storing() -> Iterator[None]:
    """Fails the attempt if ids fit no store."""
    try:
        yield
    except okvs.Unencodable:
        raise FedwarrenError(UNLUCKY_HASH) from None
