"""With `exact-counts`, the tables are those of the joined table."""

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.protocols.binning import Bins
from fedwarren.workers.tables import dataset_from_frame
from tests.support.real_data import real_table
from tests.support.vertical_oracle import expected_tables
from tests.vertical.cases import EXACT, JOB, pair, people, run, table_of


def check(tables, floor=10, **fields):
    allow = EXACT + ["small-bins"] * (floor == 1)
    outcomes = run(tables, allow, publish_cuts=True, **fields)
    for name, expected in expected_tables(JOB | fields, tables, floor).items():
        actual = table_of(outcomes["bank"], name)
        if "reason" in actual:
            actual["reason"] = actual["reason"].map(lambda text: text.split(":")[0], "ignore")
        actual, expected = (
            each[expected.columns].astype(object).where(each.notna(), np.nan).infer_objects()
            for each in (actual, expected)
        )
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False)
    return outcomes


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"bins": 20, "merge": "monotonic", "select": {"top": 2, "max_missing": 0.05}},
        {"merge": "chi", "max_bins": 3, "special": {"late": [-9]}, "categorical": ["claims"]},
        {"shards": 3, "event": 0, "features": {"bank": [], "telco": ["plan", "age", "bill"]}},
        {"floor": 1, "bins": 150},
        {"features": {"telco": []}},
    ],
    ids=str,
)
def test_three_parties_get_the_bins_of_the_joined_table(fields):
    check(people(), **fields)


@pytest.mark.parametrize(
    ("name", "id", "label", "hosts"),
    [
        ("breast", "id", "y", ["host"]),
        ("default_credit", "id", "y", ["host"]),
        ("motor", "idx", "motor_speed", ["host"]),
        ("motor", "idx", "motor_speed", ["host_1", "host_2"]),
    ],
)
def test_public_tables_that_are_shuffled_and_have_gaps_and_text(name, id, label, hosts):
    rng, tables = np.random.default_rng(0), {}
    for party, file in {"bank": "guest", **{host: host for host in hosts}}.items():
        table = pd.read_csv(real_table(f"fate/{name}_hetero_{file}.csv"))
        table = table.sample(frac=0.85, random_state=len(tables))
        if party == "bank":
            table[label] = (table[label] > 0).astype(int)
        table["text"] = [f"level {round(2 * value)}" for value in table.iloc[:, -1]]
        for column in table.columns.drop(id)[::2].union(["text"]):
            table[column] = table[column].mask(rng.random(len(table)) < 0.05)
        tables[party] = table
    check(tables, id=id, label=label)


def test_an_owner_gets_its_fine_bins_and_only_it_gets_their_values():
    tables, fields = pair(), {"special": {"late": [-9]}}
    outcomes = run(tables, EXACT, merge="monotonic", **fields)
    assert list(outcomes["telco"].tables) == ["own_bins"]
    own = table_of(outcomes["telco"], "own_bins")
    expected = expected_tables(JOB | fields, tables)["bins"].query("party == 'telco'")
    for column in ["feature", "bin", "kind", "lower", "upper", "value", "count"]:
        assert own[column].dropna().tolist() == expected[column].dropna().tolist()

    hidden = table_of(outcomes["bank"], "bins", "telco")
    shown = table_of(check(tables, merge="monotonic", **fields)["bank"], "bins", "telco")
    values = ["lower", "upper", "value"]
    assert hidden[values].isna().all(axis=None)
    pd.testing.assert_frame_equal(hidden.drop(columns=values), shown.drop(columns=values))


@pytest.mark.parametrize("allow", [EXACT, []], ids=["exact", "noisy"])
def test_with_shared_woe_each_owner_can_apply_the_label_partys_bins_for_its_columns(allow):
    tables = people()
    rules = {"bill": {"missing": "nearest"}, "plan": {"groups": [["gold", "family"]]}}
    fields = {"merge": "chi", "rules": rules, "select": {"top": 2}, "shards": 2}
    outcomes = run(tables, allow, share_woe=True, publish_cuts=True, **fields)
    common = set(tables["bank"].dropna()["id"]).intersection(*(t["id"] for t in tables.values()))
    for party, outcome in outcomes.items():
        for name in "bins", "features":
            theirs = table_of(outcomes["bank"], name, party)
            pd.testing.assert_frame_equal(table_of(outcome, name, party), theirs)
            assert party == "bank" or len(outcome.tables[name]) == len(theirs)
        bins, own = Bins.from_run(outcome.facts), table_of(outcome, "own_bins")
        codes = bins.assign(dataset_from_frame(tables[party][tables[party]["id"].isin(common)]))
        for feature, numbers in zip(bins.features, codes, strict=True):
            counts = own[own["feature"] == feature.name].query("count > 0").set_index("bin")
            assert pd.Series(numbers).value_counts().to_dict() == counts["count"].to_dict()


def test_a_rules_cuts_are_kept_where_they_leave_the_floor():
    outcomes = run(pair(), EXACT, rules={"bill": {"cuts": [1, -1, -0.99, 99]}})
    own = table_of(outcomes["telco"], "own_bins").query("feature == 'bill' and bin >= 0")
    assert own["upper"].tolist() == [-1, 1, np.inf]
    assert outcomes["telco"].facts["dropped_cuts"] == {"bill": [-0.99, 99]}
    assert outcomes["bank"].facts["dropped_cuts"] == {}


def test_dates_are_left_out_and_an_empty_column_is_all_missing():
    tables = pair()
    tables["telco"] = tables["telco"][["id"]].assign(joined="2024-05-01", empty=np.nan)
    outcomes = run(tables, EXACT)
    assert table_of(outcomes["bank"], "bins", "telco")["kind"].tolist() == ["missing"]
    assert outcomes["telco"].facts["date_columns"] == ["joined"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"select": {"max_corr": 0.7}}, "no party here holds them all"),
        ({"label_party": "shop"}, "not one of the job's"),
        ({"special": {"ID": [1]}}, "is the id or the label"),
        ({"special": {"lat": [-9]}}, "'lat', which no party offers"),
        ({"features": {"telco": ["bil"]}}, "bil"),
        ({"features": {"telco": [], "bank": []}}, "no column to bin"),
        ({"features": {"bank": ["bad"]}}, "is the id or the label"),
        ({"rules": {"plan": {"cuts": [1]}}}, "holds text"),
        ({"bins": 101}, "at most 100 bins"),
        ({"label": "age"}, "Name the value"),
    ],
    ids=str,
)
def test_a_bad_job_is_explained(fields, words):
    with pytest.raises(FedwarrenError, match=words):
        parse_job({"parties": ["bank", "telco"], **JOB, **fields})
        run(pair(100), **fields)


def test_a_column_of_too_many_categories_is_refused():
    ids = np.arange(10_010)
    tables = {
        "bank": pd.DataFrame({"id": ids, "bad": ids % 2}),
        "telco": pd.DataFrame({"id": ids, "street": [f"s{number // 10}" for number in ids]}),
    }
    with pytest.raises(FedwarrenError, match=r"'street'.*over 1000 bins"):
        run(tables)
