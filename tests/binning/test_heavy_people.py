"""A person with many rows does not stand out in their group's events."""

import numpy as np
import pandas as pd
import pytest

from fedwarren.workers.protocols.binning.dominance import Owners
from fedwarren.workers.protocols.binning.people import People
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.source import DatasetSource
from tests.binning.running import check, column, run

JOB = {"id": "who", "label": "y"}


def table(rows_each, **columns):
    """Each person has one value in each column, on so many rows. A tenth have the event."""
    who = np.arange(len(rows_each))
    people = pd.DataFrame({"who": who, "x": who * 1.0, "y": (who % 10 == 1) * 1} | columns)
    return people.loc[who.repeat(rows_each)].reset_index(drop=True)


def own_bins(outcomes):
    return outcomes["b"].tables["own_bins"].to_pandas().query("count > 0")


@pytest.mark.parametrize(
    ("kind", "heavy", "rows", "limit"),
    [
        ("number", 20, 12, 5),
        ("number", 45, 12, 12),
        ("category", 1, 3000, 4),
        ("rare category", 20, 12, 5),
        ("missing", 1, 12, 4),
    ],
)
def test_a_heavy_persons_label_is_covered_by_the_others_in_their_bin(kind, heavy, rows, limit):
    who = np.arange(1000)
    x = {
        "number": who * 1.0,
        "category": [f"v{n // 10}" for n in who],
        "rare category": [f"v{n // 10}" if n else "rare" for n in who],
        "missing": np.where(who > 0, who, np.nan),
    }[kind]
    rows_each = np.where((who % 22 == 0) & (who < 22 * heavy), rows, 1)
    held, asker = table(rows_each, x=x), table([1] * 1000, x=x)
    job = JOB | ({} if "category" in kind else {"cuts": {"x": list(range(9, 999, 10))}})
    without, with_event = (
        own_bins(run(job, [asker, held.assign(y=held["y"].mask(held["who"] == 0, label))]))
        for label in (0, 1)
    )
    assert without["count"].equals(with_event["count"]) and without["count"].sum() == len(held)
    assert len(without) >= 8
    sway = with_event["events"] - without["events"]
    assert sway[sway != 0].tolist() == [limit]
    # Either four more heavy people are in that bin, or many with one row.
    assert without["count"][sway.idxmax()] >= rows + min(4 * rows, 4 * limit**2)


def test_spare_rows_get_the_partys_own_mix_of_labels_and_weights_and_count_as_moved():
    held = table([104] + [1] * 999).eval("w = 10 - 9 * y")
    held.loc[held["who"] == 0, ["y", "w"]] = 1
    outcomes = run(JOB | {"bins": 1, "weight": "w"}, [table([1] * 1000, w=1), held])
    assert outcomes["b"].facts["moved_rows"] == {"x": 100}
    assert column(outcomes, "features", "exact") == [False]
    [events] = own_bins(outcomes)["events"]
    assert 100 + 4 + 9 <= events <= 100 + 4 + 11
    assert column(outcomes, "bins", "weighted_non_events") == [900 + 10 * (len(held) - events)]


@pytest.mark.parametrize("shape", ["equal", "uniform", "geometric", "empty ids"])
def test_ordinary_tables_with_several_rows_a_person_stay_exact(shape):
    rng = np.random.default_rng(0)
    rows_each = {"uniform": rng.integers(1, 13, 3000), "geometric": rng.geometric(0.7, 3000)}
    held = table(rows_each.get(shape, [12 if shape == "equal" else 1] * 3000))
    if shape == "empty ids":
        held["who"] = held["who"].astype(str).mask(held.index % 3 == 0)
    guarded, plain = (run(JOB, [held, held], allow=allow)["b"] for allow in ([], ["small-bins"]))
    assert guarded.tables == plain.tables


def test_the_largest_category_takes_in_the_next_until_it_balances_its_guests():
    x = [None] + ["u"] * 25 + ["v"] * 24 + ["w"] * 23 + [f"z{n // 20}" for n in range(927)]
    held = table([4] + [1] * 999, x=x)
    counts = own_bins(check(JOB, [table([1] * 1000, x=x), held]))["count"]
    assert counts.tolist()[:2] == [4 + 25 + 24 + 23 + 7, 20]


@pytest.mark.parametrize(("id_format", "junk"), [("phone:GB", "unknown"), (None, "N/A")])
def test_rows_whose_ids_count_as_empty_are_not_one_heavy_person(tmp_path, id_format, junk):
    ids = [f"07400 {n:06d}" for n in range(1000)] + [junk] * 200
    pd.DataFrame({"who": ids, "y": 0}).to_csv(path := tmp_path / "rows.csv", index=False)
    dataset = open_dataset(DatasetSource(path=path, id_format=id_format))
    people = People(10, dataset.people(["who"]), np.ones(dataset.rows, bool))
    assert Owners(people, dataset, ["who"]).is_own.all()
