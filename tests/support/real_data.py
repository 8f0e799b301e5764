"""Public tables that are kept outside the repository. Tests that want them skip without them."""

import itertools
import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("FEDWARREN_DATA", Path(__file__).parents[3] / "shared" / "data"))


def real_table(name):
    """The path of a table such as `credit/hmeq.csv`, which is gzipped."""
    path = DATA / f"{name}.gz"
    if not path.exists():
        pytest.skip(f"{name} is not in FEDWARREN_DATA")
    return path


def splits(tables, *choices):
    """Each table with one of each of the `choices`, which take turns.

    With FEDWARREN_EVERY_SPLIT set, as in `.ci/run`, it is each table with every combination.
    """
    if os.environ.get("FEDWARREN_EVERY_SPLIT"):
        return list(itertools.product(tables, *choices))
    return list(zip(tables, *map(itertools.cycle, choices), strict=False))
