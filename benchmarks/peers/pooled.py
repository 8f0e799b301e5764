"""Binning with no privacy: pandas on all parties' files."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd


def seconds_to_bin(files: Iterable[Path], folder: Path) -> float:
    """Read, cut into deciles, find WOE and IV, and write the bins and the binned rows."""
    start = time.perf_counter()
    rows, bins = pd.concat(map(pd.read_parquet, files), ignore_index=True), {}
    for name in rows.columns.drop(["id", "y"]):
        rows[name] = pd.qcut(rows[name], 10, duplicates="drop").cat.codes
        counts = rows.groupby(name)["y"].agg(rows="size", events="sum")
        bad, good = counts["events"], counts["rows"] - counts["events"]
        bad, good = bad / bad.sum(), good / good.sum()
        woe = np.log(bad / good)
        bins[name] = counts.assign(woe=woe, iv=(bad - good) * woe)
    rows.to_parquet(folder / "binned.parquet")
    pd.concat(bins, names=["feature", "bin"]).to_csv(folder / "bins.csv")
    return time.perf_counter() - start
