"""Whole jobs of many shapes and sizes, over a slow link, and through each interface."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import fedwarren
from benchmarks import cases
from benchmarks.cases import Case
from benchmarks.harness import MEGABITS, measure, print_row, private_broker, store, timed_command
from tests.support.real_data import real_table
from tests.support.real_knn import TABLES, real_job
from tests.support.workloads import assert_pooled_answer


def credit_cards() -> Case:
    table = pd.read_csv(real_table("credit/UCI_Credit_Card.csv"))
    table = table.rename(columns={"ID": "id", "default.payment.next.month": "y"})
    case = cases.binning_of({"a": table[::2], "b": table[1::2]})
    # Some of its bins are small, and only the general oracle knows of groups.
    return replace(case, check=assert_pooled_answer)


SHAPES: dict[str, Callable[[], Case]] = {
    "KNN: 100,000 rows, 200 queries": lambda: cases.knn(100_000, 200),
    "KNN: 1,000,000 rows": lambda: cases.knn(1_000_000, 200),
    "KNN: one query": lambda: cases.knn(100_000, 1),
    "KNN: 10,000 rows, 10,000 queries": lambda: cases.knn(10_000, 10_000),
    "KNN: k=1": lambda: cases.knn(100_000, 200, k=1),
    "KNN: k=50": lambda: cases.knn(100_000, 200, k=50),
    "KNN: k=[5, 25, 50]": lambda: cases.knn(100_000, 200, k=[5, 25, 50]),
    "KNN: four shards": lambda: cases.knn(100_000, 200, shards=4),
    "KNN: leave-one-out on 1,000 rows": lambda: cases.leave_one_out(1000),
    "KNN: regression": lambda: cases.knn(100_000, 200, classes=0),
    "KNN: 26 classes": lambda: cases.knn(100_000, 200, classes=26),
    "KNN: 500 features": lambda: cases.knn(100_000, 200, columns=250),
    "KNN: five text columns each, 50 queries": lambda: cases.with_text(cases.knn(100_000, 50)),
    "KNN: from CSV": lambda: replace(cases.knn(100_000, 200), stored_as="csv"),
    "KNN: three parties": lambda: cases.knn(100_000, 200, parties="abc"),
    "KNN: bin_mean": lambda: cases.knn(100_000, 200, protocol="bin_mean"),
    "KNN: rank_weighted": lambda: cases.knn(100_000, 200, protocol="rank_weighted"),
    "KNN: dispersion_weighted": lambda: cases.knn(100_000, 200, protocol="dispersion_weighted"),
    "Binning: 1,000,000 rows a side, 20 columns": lambda: cases.binning(1_000_000),
    "Binning: 10,000,000 rows a side": lambda: cases.binning(10_000_000),
    "Binning: 1,000,000 rows, no ties": lambda: cases.binning(1_000_000, ties=False),
    "Binning: 10,000,000 rows, no ties": lambda: cases.binning(10_000_000, ties=False),
    "Binning: from CSV": lambda: cases.binning(1_000_000, stored_as="csv"),
    "Binning: three parties": lambda: cases.binning(1_000_000, parties="abc"),
    "Binning: 100,000 rows from SQLite": lambda: cases.binning(100_000, stored_as="sqlite"),
    "Binning: 100,000 rows, 500 columns": lambda: cases.binning(100_000, 500),
    "Binning: 100,000 rows, 20 text columns": lambda: cases.with_text(
        cases.binning(100_000, 2), 20
    ),
    "Alignment: 1,000,000 ids a side": lambda: cases.alignment(1_000_000, 1_000_000),
    "Alignment: three parties": lambda: cases.alignment(*[1_000_000] * 3),
    "Alignment: 1,000 ids against 5,000,000": lambda: cases.alignment(1000, 5_000_000),
    "Real: UCI_Credit_Card, binning": credit_cards,
    **{
        f"Real: {name}, KNN, 100 queries": lambda name=name: Case(*real_job(name, 2, 100))
        for name in TABLES
    },
}
FAR_APART: dict[str, Callable[[], Case]] = {
    "KNN: one query": lambda: cases.knn(100_000, 1),
    "KNN: 29,000 rows, 100 queries, k=75": lambda: cases.knn(29_000, 100, k=75),
    "KNN: the same, k=[5, 25, 75]": lambda: cases.knn(29_000, 100, k=[5, 25, 75]),
    "KNN: regression, 50 queries": lambda: cases.knn(100_000, 50, classes=0),
    "KNN: three parties, 50 queries": lambda: cases.knn(100_000, 50, parties="abc"),
    "KNN: leave-one-out on 1,000 rows": lambda: cases.leave_one_out(1000),
    "Binning: three parties": lambda: cases.binning(1_000_000, parties="abc"),
}


def shapes(broker: str, wanted: str) -> None:
    print_row(["Job", "First job, s", "Second, s", "MB", "Rounds", "Worker, GB"], is_header=True)
    for name, make in SHAPES.items():
        if wanted in name:
            timing = measure(make(), broker, repeat=2)
            runs = (f"{seconds:.2f}" for seconds in timing.runs)
            costs = f"{timing.megabytes:,.0f}", timing.records[0]["rounds"]
            print_row([name, *runs, *costs, f"{timing.gigabytes:.2f}"])


def slow_link(broker: str, wanted: str) -> None:
    header = ["Job", "First job, s", "Second, s", "MB", "Rounds", "The line is full for"]
    print_row(header, is_header=True)
    for name, make in FAR_APART.items():
        if wanted in name:
            timing = measure(make(), broker, repeat=2, on_line=True, keep_alignment=True)
            record, runs = timing.records[0], (f"{seconds:.1f}" for seconds in timing.runs)
            full = max(record["bytes_sent"], record["bytes_received"]) * 8e-6 / MEGABITS
            costs = f"{timing.megabytes:,.0f}", record["rounds"], f"{full / timing.runs[0]:.0%}"
            print_row([name, *runs, *costs])


def interfaces(broker: str, wanted: str) -> None:
    print_row(["Job", "`submit --wait`, s", "`run`, s", "Python, s", "`apply`, s"], is_header=True)
    for name, make in {
        "Binning, 500 rows": lambda: cases.binning(500),
        "Binning, 1,000,000 rows": lambda: cases.binning(1_000_000),
        "KNN, 500 rows, 100 queries": lambda: cases.knn(500, 100),
        "KNN, 100,000 rows, 200 queries": lambda: cases.knn(100_000, 200),
    }.items():
        if wanted in name:
            case = make()
            seconds = [measure(case, broker, repeat=3).seconds, *_on_one_machine(case)]
            print_row([name, *("" if np.isnan(each) else f"{each:.2f}" for each in seconds)])


def _on_one_machine(case: Case) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files, job = store(case, folder), folder / "job.json"
        job.write_text(json.dumps(case.job))
        data = [f"--data={p}:{d}={path}" for p, own in files.items() for d, path in own.items()]
        running, output = timed_command("run", job, *data, "--out", folder)
        applying = np.nan
        if case.job["kind"] == "binning":
            result, out = folder / "a" / output.strip(), folder / "applied.parquet"
            applying, _ = timed_command("apply", result, files["a"]["rows"], "--out", out)
    start = time.perf_counter()
    results = fedwarren.run(case.job, case.frames)
    calling = time.perf_counter() - start
    case.check(case.job, case.frames, lambda party: results[party])
    return running, calling, applying


def main() -> None:
    groups = {group.__name__: group for group in (shapes, slow_link, interfaces)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--match", default="", help="only the jobs whose names hold this text")
    options = parser.parse_args()
    with private_broker() as broker:
        for name in options.only:
            groups[name](broker, options.match)
            print()


if __name__ == "__main__":
    main()
