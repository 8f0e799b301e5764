"""Keeping the labels out of how long the label party takes.

Owners see when it votes to commit. Merging is quicker on some counts than on others, and an owner
could magnify that by offering one column a thousand times.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fedwarren.jobs.spec.vertical_binning import VerticalBinningJob
from fedwarren.workers.protocols.binning.bins import FeatureBins
from fedwarren.workers.protocols.binning.merging import merge_method

# Above what the slowest counts take on a busy machine, at up to 100 bins.
_FEATURE_SECONDS, _BIN_SECONDS, _MERGED_BIN_SECONDS = 8e-4, 2e-5, 4e-4


def time_allowed(job: VerticalBinningJob, features: Iterable[FeatureBins]) -> float:
    """Seconds in which to make these features' tables. It follows from no count."""
    return sum(
        _FEATURE_SECONDS
        + len(bins.numbers)
        * (_BIN_SECONDS if merge_method(job, bins) == "none" else _MERGED_BIN_SECONDS)
        for bins in features
    )


@contextmanager
def steady(seconds: float) -> Iterator[None]:
    """Take this long, or if the work overruns, the least of twice, four times... as long.

    Follows: Askarov, Zhang and Myers, "Predictive Black-Box Mitigation of Timing Channels" (2010).
    """
    start = time.monotonic()
    yield
    taken = time.monotonic() - start
    while 0 < seconds < taken:
        seconds *= 2
    time.sleep(max(seconds - taken, 0))
