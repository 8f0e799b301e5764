"""Our merged bins beside optbinning's, given the same fine bins and limits.

    uv run --with optbinning python -m benchmarks.optbinning_iv [TABLE.csv:LABEL ...]

Two parties bin made-up data, and each table that is named, whose label must be 0/1. optbinning
gets the pooled column and our fine cuts. Both sets of cuts are then scored by one formula, ours,
since optbinning's WOE has the opposite sign and is 0 in a bin of one class. Exits with 1 if our
IV is ever the lower.
"""

import argparse
import itertools
import json
import sys
import time

import numpy as np
import pandas as pd
from optbinning import OptimalBinning

from fedwarren.workers.protocols.binning import Bins
from fedwarren.workers.protocols.binning.statistics import woe_and_iv
from tests.binning.running import loans, run, split

TRENDS = {"monotonic": ["ascending", "descending"], "peak": ["peak"], "valley": ["valley"]}
# Fine bins, min_share and max_bins.
LIMITS = [(20, 0.05, None), (20, 0.02, 4), (40, 0.05, 6)]


def our_cuts(frame, label, **fields):
    outcome = run({"label": label, **fields}, split(frame, 2, seed=0))["a"]
    return {feature.name: feature.cuts for feature in Bins.from_run(outcome.facts).features}


def their_cuts(values, labels, fine, trend, min_share, max_bins):
    # optbinning's bins are closed on the left, so it gets each row's fine bin, cut between them.
    codes = np.where(np.isnan(values), np.nan, np.searchsorted(fine, values))
    model = OptimalBinning(
        user_splits=np.arange(len(fine)) + 0.5,
        monotonic_trend=trend,
        min_bin_size=min_share,
        max_n_bins=max_bins,
    ).fit(codes, labels)
    return [fine[int(split)] for split in model.splits]


def iv_of(values, labels, cuts):
    bins = np.where(np.isnan(values), 0, 1 + np.searchsorted(cuts, values))
    non_events, events = (np.bincount(bins[labels == y], minlength=len(cuts) + 2) for y in (0, 1))
    return woe_and_iv(events, non_events, events.sum(), non_events.sum())[1].sum()


def compare(frame, label):
    """Our IV less optbinning's for each feature, shape and set of limits, and both sides' times."""
    frame = frame.select_dtypes("number")
    labels = frame[label].to_numpy(int)
    gains, our_seconds, their_seconds = [], 0, 0
    for (bins, min_share, max_bins), shape in itertools.product(LIMITS, TRENDS):
        fine = our_cuts(frame, label, bins=bins)
        start = time.perf_counter()
        ours = our_cuts(
            frame, label, bins=bins, merge=shape, min_share=min_share, max_bins=max_bins
        )
        our_seconds += time.perf_counter() - start
        for name in filter(fine.get, fine):
            values = frame[name].to_numpy(float)
            start = time.perf_counter()
            theirs = [
                their_cuts(values, labels, fine[name], trend, min_share, max_bins)
                for trend in TRENDS[shape]
            ]
            their_seconds += time.perf_counter() - start
            best = max(iv_of(values, labels, cuts) for cuts in theirs)
            gains.append(iv_of(values, labels, ours[name]) - best)
    return np.array(gains), our_seconds, their_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE.csv:LABEL")
    tables = {"made-up": (loans(20_000).drop(columns="customer"), "bad")}
    for argument in parser.parse_args().tables:
        path, _, label = argument.rpartition(":")
        tables[path] = pd.read_csv(path), label

    lower = 0
    for name, (frame, label) in tables.items():
        gains, our_seconds, their_seconds = compare(frame, label)
        counts = {"higher": gains > 1e-9, "equal": abs(gains) <= 1e-9, "lower": gains < -1e-9}
        result = {"table": name} | {key: int(found.sum()) for key, found in counts.items()}
        result |= {"largest_gain": round(gains.max(), 5), "seconds": round(our_seconds, 2)}
        print(json.dumps(result | {"optbinning_seconds": round(their_seconds, 2)}), flush=True)
        lower += result["lower"]
    return 1 if lower else 0


if __name__ == "__main__":
    sys.exit(main())
