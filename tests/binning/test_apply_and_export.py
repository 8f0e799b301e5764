"""Using a finished job's bins on rows, by command and in SQL."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from fedwarren.workers.protocols.binning import Bins, bins
from fedwarren.workers.protocols.binning.bins import FeatureBins
from fedwarren.workers.protocols.binning.sql import to_sql
from fedwarren.workers.tables import dataset_from_frame
from fedwarren.workers.tables.results import ResultsTarget, open_results
from tests.binning.running import loans, run, split
from tests.support.federation import fedwarren

ODD_NAME = 'it\'s "odd"; --'
JOB = {
    "id": "customer",
    "label": "bad",
    "special": {"late": [-9, -7], "job": ["unknown", "diver"], "edge": [np.inf]},
    "categorical": ["rate", "branch"],
}


def awkward_loans():
    frame, rng = loans(900), np.random.default_rng(1)
    frame["edge"] = rng.choice([-np.inf, -1e300, -0.0, 0.0, 5e-324, 0.1, 1e300, np.inf], 900)
    frame[ODD_NAME] = rng.choice(
        ["o'hara", "'); DROP TABLE input; --", "a\\", " é ", "NA", ""], 900
    )
    frame["rate"] = rng.choice([1.0, 2.5, 10.0, 1e-7, np.nan], 900)
    frame["branch"] = rng.choice(["007", "7", "12345678901234567", "12345678901234568"], 900)
    frame["owner"] = rng.random(900) < 0.3
    frame["insured"] = [*rng.choice(["True", "False"], 880), *["Unknown"] * 20]
    return frame


def save_result(folder, job, frame, allow=()):
    """Party a's rows, its `binned` table and its result folder."""
    parts = split(frame, 2)
    outcome = run(job, parts, allow=allow)["a"]
    store = open_results(ResultsTarget(path=folder), "a")
    store.stage("job", "1", outcome.tables, lambda seconds: outcome.facts)
    store.commit("job", "1")
    return parts[0], outcome.tables["binned"].to_pandas(), folder / "a" / "job"


def apply(result, frame, *options):
    table, out = result.parent / "new.parquet", result.parent / "out.parquet"
    frame.to_parquet(table)
    done = fedwarren("apply", result, table, "--out", out, *options)
    assert done.returncode == 0, done.stderr
    return pd.read_parquet(out), done.stderr


@pytest.fixture(params=["sqlite", "postgresql"])
def select(request):
    """Runs a query on a DataFrame, as the table `input` of each database."""
    url = "sqlite://" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    engine = sa.create_engine(url)

    def query(sql, frame):
        with engine.connect() as connection:
            frame.to_sql("input", connection, index=False)
            cursor = connection.connection.cursor()
            cursor.execute(sql)
            return pd.DataFrame(cursor.fetchall(), columns=[c[0] for c in cursor.description])

    query.has_reals = request.param != "sqlite"
    yield query
    engine.dispose()


@pytest.mark.parametrize("fields", [{}, {"merge": "best", "encode": "woe"}], ids=str)
def test_apply_gives_the_jobs_own_binned_table(tmp_path, fields):
    rows, binned, result = save_result(tmp_path, JOB | fields, awkward_loans())
    applied, said = apply(result, rows)
    pd.testing.assert_frame_equal(applied, binned, check_exact=True)
    # The few divers and pilots were counted with the clerks, so their own bins are not listed.
    rare = rows["job"].isin(["diver", "pilot"]).sum()
    unlisted = [line for line in said.splitlines() if "no listed bin" in line]
    assert unlisted == [f"job: {rare} rows have no listed bin, and so WOE 0."]


@pytest.mark.parametrize("merge", ["none", "best"])
def test_the_sql_gives_the_jobs_own_binned_table(tmp_path, select, merge):
    rows, binned, result = save_result(tmp_path, JOB | {"merge": merge}, awkward_loans())
    selected = select(fedwarren("export", result, "--as", "sql").stdout, rows)
    pd.testing.assert_frame_equal(selected, binned, check_dtype=False)


def test_the_sql_parts_a_cut_from_the_very_next_float(select):
    rng = np.random.default_rng(0)
    cuts = np.sort(rng.normal(size=(8, 500)) * 10.0 ** rng.integers(-310, 300, (8, 500)))
    features = [FeatureBins(name=f"x{n}", cuts=row.tolist()) for n, row in enumerate(cuts)]
    frame = pd.DataFrame(np.hstack([cuts, np.nextafter(cuts, np.inf)]).T).add_prefix("x")
    selected = select(to_sql(Bins(features=features), []), frame)
    assert ([*range(500), *range(1, 501)] == selected.to_numpy().T).all()


def test_the_sql_reads_short_floats_padding_and_codes_as_a_job_does(select):
    frame = pd.DataFrame(
        {
            "x": np.float32([0.1, 0.7, 0.3, -99.9, 0.70000005]),
            "t": ["a\t", "\xa0a", "b\xa0c", "e\u0301", "#N/A"],
            "code": ["06.10", "6.1", "06.1", "7.0", "7"],
        }
    )
    features = [
        FeatureBins(name="x", cuts=[0.1, 0.3, 0.7], special={"-99.9": -2}),
        FeatureBins(name="t", holds_numbers=False, categories={"a": 0, "b c": 1, "é": 2}, other=3),
        FeatureBins(name="code", categories={"06.10": 0, "6.1": 1, "7": 2}, other=3),
    ]
    expected = [[0, 2, 1, -2, 3], [0, 0, 1, 2, -1], [0, 1, 3, 2, 2]]
    assert [each.assign(dataset_from_frame(frame)).tolist() for each in features] == expected
    # SQLite has no short floats, and its loaders would give it these digits.
    stored = frame if select.has_reals else frame.astype({"x": str}).astype({"x": float})
    assert (
        select(to_sql(Bins(features=features), ["#N/A"]), stored).to_numpy().T.tolist() == expected
    )


def test_the_json_is_strict_and_holds_all_that_binning_needs(tmp_path):
    rows, binned, result = save_result(tmp_path, JOB, awkward_loans())
    model = json.loads(
        fedwarren("export", result, "--as", "json").stdout, parse_constant=pytest.fail
    )
    exported, dataset = Bins.from_run({"model": model}), dataset_from_frame(rows)
    assert exported.binned(dataset, exported.assign(dataset)).to_pandas().equals(binned)


def test_a_special_value_gets_its_bins_woe(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, -9, -9, -9], "y": [0, 1, 1, 1, 0]})
    job = {"label": "y", "special": {"x": [-9]}}
    *_, result = save_result(tmp_path, job, frame, ["small-bins"])
    applied, _ = apply(result, pd.DataFrame({"x": [-9]}), "--encode", "woe")
    assert applied["x"].tolist() == [pytest.approx(math.log(4 / 3))]


def test_a_value_with_no_listed_bin_gets_woe_zero_and_is_counted(tmp_path):
    frame = pd.DataFrame({"id": range(4), "x": [1, 2, 3, 4], "t": list("aabb"), "y": [0, 1, 1, 1]})
    *_, result = save_result(tmp_path, {"id": "id", "label": "y"}, frame, ["small-bins"])
    new = pd.DataFrame({"x": [np.nan, np.nan], "t": ["new", "a"]})
    applied, said = apply(result, new)
    assert applied.to_dict("list") == {"x": [-1, -1], "t": [2, 0]}
    assert "x: 2 rows have no listed bin" in said
    assert "t: 1 row has no listed bin" in said
    applied, _ = apply(result, new, "--encode", "woe")
    assert applied.to_dict("list") == {"x": [0, 0], "t": [0, pytest.approx(-math.log(3))]}


def test_apply_reads_a_table_as_it_is_told_and_never_overwrites_it(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3, 4]})
    *_, result = save_result(tmp_path, {"bins": 2}, frame, ["small-bins"])
    table, out = tmp_path / "new.csv", tmp_path / "out.csv"
    table.write_text("old;z\n2,5;0\n?;0\n")
    keys = ["--read", "decimal=,", "--read", "missing=?", "--read", "rename=old=x"]
    assert fedwarren("apply", result, table, "--out", out, *keys).returncode == 0
    assert pd.read_csv(out)["x"].tolist() == [1, -1]
    for options, cause in [
        (["--out", table, *keys], "overwrite"),
        (["--out", out, *keys, "--encode", "woe"], "no `label`"),
        (["--out", out], "no column 'x'"),
    ]:
        done = fedwarren("apply", result, table, *options)
        assert done.returncode == 2
        assert cause in done.stderr


def test_unpublished_cuts_are_neither_applied_nor_exported(tmp_path):
    *_, result = save_result(tmp_path, {"publish_cuts": False}, loans(100))
    for command in (["export", "--as", "json"], ["apply", "new.csv", "--out", tmp_path / "o.csv"]):
        done = fedwarren(command[0], result, *command[1:])
        assert (done.returncode, done.stdout) == (2, "")
        assert "publish_cuts" in done.stderr


def test_a_table_too_large_for_plain_woe_columns_is_stored_as_the_same_floats(
    tmp_path, monkeypatch
):
    _, binned, _ = save_result(tmp_path / "plain", JOB | {"encode": "woe"}, awkward_loans())
    monkeypatch.setattr(bins, "MOST_PLAIN_CELLS", 0)
    *_, result = save_result(tmp_path / "packed", JOB | {"encode": "woe"}, awkward_loans())
    assert pd.read_parquet(result / "binned.parquet").equals(binned)
