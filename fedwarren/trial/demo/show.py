"""Runs the demo's jobs and says what came of them."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import NOT_WELL
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.terminal import ProgressLine, print_table
from fedwarren.trial.demo.data import (
    BANK_FEATURES,
    TELCO_FEATURES,
    part_of,
    synthetic_people,
    write_csv,
)
from fedwarren.trial.demo.pooled import pooled_bins, pooled_votes
from fedwarren.trial.demo.scorecard import show_scorecard
from fedwarren.trial.federation import LocalFederation
from fedwarren.workers.protocols.registry import job_after
from fedwarren.workers.report import write_report
from fedwarren.workers.tables.results import read_results, read_run

_BINS, _K = 8, 9
BINNING = {
    "kind": "binning",
    "parties": ["bank_a", "bank_b"],
    "dataset": "loans",
    "id": "customer",
    "label": "defaulted",
    "bins": _BINS,
}
SCORECARD = BINNING | {"kind": "scorecard", "bins": 20, "merge": "monotonic"}
SCREENING = {
    "kind": "vertical_binning",
    "parties": ["bank_a", "telco"],
    "label_party": "bank_a",
    "dataset": "loans",
    "id": "customer",
    "label": "defaulted",
    "bins": _BINS,
}
# Its `features` are those that screening selects.
KNN = {
    "kind": "knn",
    "parties": ["bank_a", "telco"],
    "label_party": "bank_a",
    "train": "loans",
    "query": "applicants",
    "id": "customer",
    "label": "defaulted",
    "k": _K,
}
# Noise exceeds this in under one count in 10**13.
_MOST_NOISE = 60
_SHOWN_TO_THE_BANK = {
    "exact": "only the votes",
    "bin_mean": "each row's distance bin",
    "rank_weighted": "the telco's whole ranking",
    "dispersion_weighted": "that, and roughly the distances",
}
_LOANS, _APPLICANTS = 6000, 300
# The telco knows these of bank_a's customers, and as many strangers as it lacks of them.
_SHARED = slice(1000, _LOANS)


class Demo:
    def __init__(self, out: Path) -> None:
        self._out = out
        self._loans = [
            synthetic_people(_LOANS + _SHARED.start, 0, wealth=0, seed=1),
            synthetic_people(_LOANS, 100_000, wealth=0.3, seed=2),
        ]
        self._applicants = synthetic_people(_APPLICANTS, 200_000, wealth=0, seed=3)

    def run(self, broker: str | None) -> None:
        print(f"All data here is synthetic. It is in {self._out}, with the jobs and results.")
        allow = [Disclosure.TRANSFORMED_DISTANCES, Disclosure.SINGLE_FEATURES]
        data, jobs = self._write(), [BINNING, SCREENING, KNN, SCORECARD]
        with LocalFederation(data, self._out, jobs, allow=allow, broker=broker) as federation:
            folders = [self._show_binning(federation), self._show_screening(federation)]
            features = yaml.safe_load(job_after(read_run(folders[-1])))["features"]
            folders.append(self._show_knn(federation, features))
            print("\nScorecard: the two banks fit one model to their joint bins.", flush=True)
            folders.append(_run(federation, self._save(SCORECARD)))
        show_scorecard(folders[-1], data["bank_a"]["applicants"])
        print("\nReports:")
        for folder in folders:
            print(f"  {write_report(folder)}")

    def _write(self) -> dict[str, dict[str, Path]]:
        at_banks, everyone = ["defaulted", *BANK_FEATURES], slice(None)
        tables = {
            ("bank_a", "loans"): part_of(self._loans[0], slice(_LOANS), at_banks),
            ("bank_b", "loans"): part_of(self._loans[1], everyone, at_banks),
            ("telco", "loans"): part_of(self._loans[0], slice(_SHARED.start, None), TELCO_FEATURES),
            ("bank_a", "applicants"): part_of(self._applicants, everyone, at_banks),
            ("telco", "applicants"): part_of(self._applicants, everyone, TELCO_FEATURES),
        }
        (self._out / "data").mkdir(parents=True, exist_ok=True)
        paths: dict[str, dict[str, Path]] = {}
        for (party, dataset), table in tables.items():
            path = self._out / "data" / f"{party}_{dataset}.csv"
            paths.setdefault(party, {})[dataset] = write_csv(path, table)
        return paths

    def _save(self, job: dict[str, Any]) -> dict[str, Any]:
        (self._out / f"{job['kind']}.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
        return job

    def _show_binning(self, federation: LocalFederation) -> Path:
        print(f"\nBinning: two banks with {_LOANS:,} loans each screen their features.", flush=True)
        folder = _run(federation, self._save(BINNING))
        results = read_results(folder)
        rows = [
            (row["feature"], row["bins"], f"{row['iv']:.3f}", "yes" if row["selected"] else "no")
            for row in results.tables["features"].to_pylist()
        ]
        print_table([("  feature", "bins", "IV", "selected"), *_indented(rows)])

        pooled = {
            name: np.concatenate([loans[name][:_LOANS] for loans in self._loans])
            for name in [*BANK_FEATURES, "defaulted"]
        }
        expected = set()
        for name in BANK_FEATURES:
            numbers = pooled_bins(pooled[name].astype(float), _BINS)
            for number in np.unique(numbers):
                labels = pooled["defaulted"][numbers == number]
                expected.add((name, number, len(labels), labels.sum()))
        columns = results.tables["bins"].select(["feature", "bin", "count", "events"])
        _confirm({tuple(row.values()) for row in columns.to_pylist()} == expected, "The bins")
        return folder

    def _show_screening(self, federation: LocalFederation) -> Path:
        print(
            "\nVertical binning: a bank asks which of a telco's columns are worth having, on the "
            f"{_LOANS - _SHARED.start:,} customers they share.",
            flush=True,
        )
        folder = _run(federation, self._save(SCREENING))
        results = read_results(folder)
        rows = [
            (row["party"], row["feature"], f"{row['iv']:.3f}", "yes" if row["selected"] else "no")
            for row in results.tables["features"].to_pylist()
        ]
        print_table([("  party", "feature", "IV", "selected"), *_indented(rows)])

        people, gaps = self._loans[0], []
        for row in results.tables["bins"].to_pylist():
            numbers = pooled_bins(people[row["feature"]][_SHARED].astype(float), _BINS)
            labels = people["defaulted"][_SHARED][numbers == row["bin"]]
            true = {"events": labels.sum(), "non_events": len(labels) - labels.sum()}
            gaps += [abs(row[name] - count) for name, count in true.items()]
        if max(gaps) > _MOST_NOISE:
            raise FedwarrenError(NOT_WELL, "The counts are far from the pooled ones. Report this.")
        print(f"  The telco added noise, which moved no count by more than {max(gaps)}.")
        print("  It saw no label, and the bank saw none of its values.", flush=True)
        return folder

    def _show_knn(self, federation: LocalFederation, features: dict[str, list[str]]) -> Path:
        print(
            f"\nKNN: the bank then scores {_APPLICANTS} applicants on the selected columns. "
            "The telco has agreed to the use of so few.",
            flush=True,
        )
        job = self._save(KNN | {"features": features})
        train, queries = (
            np.column_stack([people[name] for own in features.values() for name in own])
            for people in (self._loans[0], self._applicants)
        )
        expected = pooled_votes(train[_SHARED], self._loans[0]["defaulted"][_SHARED], queries, _K)

        folders = {name: _run(federation, job | {"protocol": name}) for name in _SHOWN_TO_THE_BANK}
        rows, agreement, accuracy = [], {}, {}
        for name, folder in folders.items():
            results = read_results(folder)
            votes = results.tables["predictions"]["p_1"].to_pylist()
            agreement[name] = np.isclose(votes, expected).mean()
            accuracy = results.tables["metrics"].to_pylist()[0]
            megabytes = (results.run["bytes_sent"] + results.run["bytes_received"]) / 1e6
            figures = f"{agreement[name]:.0%}", f"{accuracy['value']:.1%}"
            costs = f"{results.run['seconds']:.2f}", f"{megabytes:.0f}"
            rows.append((name, *figures, *costs, _SHOWN_TO_THE_BANK[name]))
        header = ("  protocol", "pooled votes", "accuracy", "seconds", "MB", "the bank sees")
        print_table([header, *_indented(rows)])
        print("  On a first run, `exact` also spends a second or two compiling.")
        [added] = [each for each in read_run(folders["exact"])["added"] if each["metric"] == "auc"]
        print(
            f"  On its own columns the bank's accuracy is {accuracy['alone']:.1%}. The telco's add "
            f"{added['difference']:.2f} to its AUC (95% interval: {added['low']:.2f} to "
            f"{added['high']:.2f})."
        )
        print("  `exact` is the default. The others are the patent's, and need everyone's consent.")
        _confirm(agreement["exact"] == 1, "The exact protocol's predictions")
        return folders["exact"]


def _run(federation: LocalFederation, job: dict[str, Any]) -> Path:
    with ProgressLine() as progress:
        return federation.run(job, lambda status: progress.show(status.describe()))["bank_a"]


def _indented(rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return [(f"  {first}", *rest) for first, *rest in rows]


def _confirm(is_equal: bool, what: str) -> None:
    if not is_equal:
        raise FedwarrenError(NOT_WELL, f"{what} differ from the pooled answer. Report this.")
    print(f"  {what} match the pooled answer.", flush=True)
