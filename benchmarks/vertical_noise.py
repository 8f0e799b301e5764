"""What vertical binning's noise costs in IV, and how far it hides one person's bin."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import print_row
from fedwarren.workers.protocols.vertical_binning import STEPS
from tests.support.jobs import run_job

# Each table's id and label. The motor's speed counts as an event where it is above its mean.
TABLES = {"breast": ("id", "y"), "motor": ("idx", "motor_speed"), "default_credit": ("id", "y")}
JOB = {"kind": "vertical_binning", "label_party": "a", "dataset": "rows", "id": "id", "label": "y"}
JOB |= {"features": {"a": []}}
MIN_IV = 0.02


def run(labels: pd.DataFrame, columns: pd.DataFrame, *allow: str) -> dict[str, pd.DataFrame]:
    frames = {"a": {"rows": labels}, "b": {"rows": columns}}
    outcomes = run_job(STEPS, JOB, frames, allow)
    tables = outcomes["a"].tables | {"own_bins": outcomes["b"].tables["own_bins"]}
    return {name: table.to_pandas() for name, table in tables.items()}


def iv_changes(folder: Path, repeat: int) -> None:
    header = ["Table", "People", "Median IV", "Median change", "95% within", "Crossed 0.02"]
    print_row(header, is_header=True)
    for name, (id, label) in TABLES.items():
        guest, host = (
            pd.read_csv(folder / f"fate/{name}_hetero_{role}.csv.gz").rename(columns={id: "id"})
            for role in ("guest", "host")
        )
        labels = pd.DataFrame({"id": guest["id"], "y": guest[label] > 0})
        exact = run(labels, host, "exact-counts")["features"]["iv"].to_numpy()
        noisy = np.array([run(labels, host)["features"]["iv"] for _ in range(repeat)])
        change, crossed = abs(noisy - exact), (noisy < MIN_IV) != (exact < MIN_IV)
        figures = [np.median(exact), np.median(change), np.quantile(change, 0.95)]
        print_row([name, f"{len(host):,}", *(f"{x:.3f}" for x in figures), f"{crossed.mean():.0%}"])


def made_up(people: int, columns: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Labels, a fifth of them events, and columns that say nothing of them."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((people, columns))).add_prefix("x").assign(id=range(people))
    return pd.DataFrame({"id": range(people), "y": np.arange(people) % 5 == 4}), table


def useless_columns() -> None:
    print_row(["People", "Useless columns kept, exact", "With noise"], is_header=True)
    for people in 1000, 5000, 30_000:
        tables = made_up(people, 300)
        kept = [run(*tables, *allow)["features"]["selected"] for allow in (["exact-counts"], [])]
        print_row([f"{people:,}", *(f"{each.mean():.0%}" for each in kept)])


def one_person(columns: int = 2000) -> None:
    """Guess person 0's bin in each column. Every bin holds 50 people, as the label party knows."""
    labels, table = made_up(500, columns)
    truth = (table.drop(columns="id").rank().iloc[0].to_numpy(int) - 1) // 50
    is_target = labels["id"] == 0

    def counts(is_event: pd.Series, *allow: str) -> np.ndarray:
        bins = run(labels.assign(y=is_event), table, *allow)["bins"].query("bin >= 0")
        return bins[["events", "non_events"]].to_numpy().T.reshape(2, columns, 10)

    def moved(*allow: str) -> np.ndarray:
        """How far each bin's counts moved between two jobs that differ in that person's label."""
        events, non_events = counts(labels["y"] | is_target, *allow) - counts(labels["y"], *allow)
        return events - non_events

    def likelihood() -> np.ndarray:
        """Up to a constant, from a job with no other event, whose other counts are all known."""
        events, non_events = counts(is_target)
        return (events > 0).astype(int) + (non_events < 50)

    def show(name: str, evidence: np.ndarray) -> None:
        is_best = evidence == evidence.max(axis=1, keepdims=True)
        right = is_best[np.arange(columns), truth] / is_best.sum(axis=1)
        print_row([name, f"{right.mean():.0%}"])

    print_row(["Jobs", "Bin guessed rightly"], is_header=True)
    show("None: chance", np.zeros((columns, 10)))
    show("2 that differ in that person's label, exact", moved("exact-counts"))
    show("The same, with noise", moved())
    sums = np.cumsum([likelihood() for _ in range(10)], axis=0)
    for jobs in 1, 2, 5, 10:
        show(f"{jobs} with noise, in which only that person has the event", sums[jobs - 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of the public tables")
    parser.add_argument("--repeat", type=int, default=30, help="noisy jobs on each table")
    options = parser.parse_args()
    iv_changes(options.folder, options.repeat)
    print()
    useless_columns()
    print()
    one_person()


if __name__ == "__main__":
    main()
