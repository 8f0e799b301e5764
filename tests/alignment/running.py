import random

import numpy as np
import pyarrow as pa

from fedwarren.workers.protocols.alignment import align
from tests.support.parties import run_parties


def run(ids, leader="a", received=None, resume=False):
    def play(parties):
        return align(parties, pa.array(ids[parties.name], pa.large_string()), leader)

    return run_parties(list(ids), play, received, resume)


def assert_aligns(ids, leader="a", received=None, resume=False):
    expected = sorted(set.intersection(*map(set, ids.values())))
    for name, rows in run(ids, leader, received, resume).items():
        assert rows.dtype == np.int64
        assert [ids[name][row] for row in rows] == expected


def numbered(start, stop, prefix="id"):
    ids = [f"{prefix}{number}" for number in range(start, stop)]
    random.Random(start + stop).shuffle(ids)
    return ids
