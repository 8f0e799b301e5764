"""What real exports do to whole jobs: units, ids, columns left out, and the summary."""

import itertools

import numpy as np
import pandas as pd
import pytest

from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols import alignment, binning, knn
from fedwarren.workers.protocols.binning.column_types import pool_types
from fedwarren.workers.protocols.comparable import check_id_formats
from fedwarren.workers.protocols.dataset import Kind
from fedwarren.workers.protocols.units import UNITS, Unit, common_unit
from fedwarren.workers.report import write_report
from tests.support.federation import fedwarren
from tests.support.jobs import run_job
from tests.support.parties import run_parties
from tests.tables.helpers import refusal, saved

ALLOW = ["small-bins", "neighbours", "single-features"]
KNN = {
    "kind": "knn",
    "label_party": "a",
    "train": "d",
    "query": "d",
    "id": "id",
    "label": "y",
    "k": 1,
}


def binned(a, b, allow=ALLOW, **job):
    frames = {"a": {"d": pd.DataFrame(a)}, "b": {"d": pd.DataFrame(b)}}
    return run_job(binning.STEPS, {"kind": "binning", "dataset": "d", **job}, frames, allow)["a"]


def predicted(a, b, **job):
    frames = {"a": {"d": pd.DataFrame(a)}, "b": {"d": pd.DataFrame(b)}}
    return run_job(knn.STEPS, KNN | job, frames, ALLOW)["a"].tables


def test_amounts_are_binned_as_the_bare_numbers_are():
    a, b = [1.5, 20, -3, 4000], [7, 8.25, 900, 10]
    clean = binned({"x": a}, {"x": b}, bins=3).tables["bins"]
    dressed = [
        {"x": [form.format(x) for x in part]} for form, part in [("${:,}", a), ("{} USD", b)]
    ]
    assert binned(*dressed, bins=3).tables["bins"] == clean


@pytest.mark.parametrize(("ours", "theirs"), [("5%", "0.05"), ("$5", "5 EUR")])
def test_a_column_in_two_units_fails_by_its_name_alone(ours, theirs):
    error = refusal(binned, {"n": [1], "x": [ours]}, {"n": [2], "x": [theirs]})
    assert (error.reason.code, error.column, error.detail) == ("units-differ", "x", None)


def test_three_parties_find_the_units_at_odds_that_one_would_in_the_clear():
    some = [None, Unit(), *(UNITS[each] for each in ["%", "$", "USD", "CAD", "€"])]
    trios = list(itertools.product(some, repeat=3))
    expected = [common_unit(u for u in trio if u is not None) is None for trio in trios]

    def play(parties):
        units = [trio[parties.names.index(parties.name)] for trio in trios]
        kinds = [[Kind.EMPTY if unit is None else Kind.NUMERIC] for unit in units]
        return pool_types(Pool(parties), kinds, units)[1].tolist()

    assert list(run_parties(["a", "b", "c"], play).values()) == [expected] * 3


def test_a_column_that_one_party_has_is_blamed_on_it_until_it_is_excluded():
    a, b = {"x": [1, 2], "y": [0, 1]}, {"x": [3, 4], "y": [0, 1], "memo": ["p", "q"]}
    error = refusal(binned, a, b, label="y")
    assert (error.reason.code, error.party, error.column) == ("extra-column", "b", "memo")
    assert "`exclude`" in str(error) and "`features`" in str(error)
    assert binned(a, b, exclude=["MEMO", "y"]).tables["features"]["feature"].to_pylist() == ["x"]
    assert refusal(binned, a, b, label="y", exclude=["mem"]).reason.code == "nothing-to-exclude"


def test_an_infinite_cut_is_passed_over():
    outcome = binned({"x": [0, 2]}, {"x": [1, 3]}, cuts={"x": ["-.inf", 1, np.inf]})
    assert outcome.facts["model"]["features"][0]["cuts"] == [1]


def test_codes_stay_apart_and_whole_numbers_meet():
    a = {"code": ["08.1", "08.10"], "n": ["1.0", "2.0"]}
    outcome = binned(a, a | {"n": [1, 2]}, categorical=["code", "n"])
    assert outcome.tables["bins"]["value"].to_pylist() == ["08.1", "08.10", "1", "2"]


def test_features_that_mostly_fall_in_other_are_named():
    table = {"street": [f"road {n % 97}x{n}" for n in range(40)], "area": ["n", "s"] * 20}
    assert binned(table, table, allow=[]).facts["mostly_other"] == ["street"]


def test_rounding_noise_in_a_constant_column_moves_no_neighbour():
    a = {"id": range(6), "x": [1, 2, 3.5, 20, 21, 22.5], "y": [0, 0, 0, 1, 1, 1]}
    b = {"id": range(6), "c": [0.3, 0.1 + 0.2, 0.3, 0.3, 0.1 + 0.2, 0.3]}
    assert predicted(a, b)["predictions"]["prediction"].to_pylist() == a["y"]


def test_listed_ids_match_in_any_case_and_classes_keep_their_zeros():
    ids = [f"User{n}@x.org" for n in range(4)]
    a = {"id": ids, "x": ["$1", "$2", "$8", "$9"], "y": ["01", "01", "10", "10"]}
    tables = predicted(a, {"id": [id.upper() for id in ids], "c": 1}, ids=["user0@X.org"])
    assert tables["predictions"].select(["id", "prediction"]).to_pylist() == [
        {"id": "User0@x.org", "prediction": "01"}
    ]
    assert tables["actuals"]["actual"].to_pylist() == ["01"]


def test_knn_names_an_infinite_value_and_a_table_with_no_rows():
    a, b = pd.DataFrame({"id": range(4), "y": [0, 1] * 2}), {"id": range(4), "c": [1, np.inf, 2, 3]}
    assert "The DataFrame, column 'c', row 2" in refusal(predicted, a, b).detail
    assert "has no rows" in refusal(predicted, a[:0], b).detail
    frames = {"a": {"d": a}, "b": {"d": a[:0]}}
    error = refusal(run_job, alignment.STEPS, {"kind": "align", "dataset": "d", "id": "id"}, frames)
    assert error.reason.code == "no-rows"


def test_parties_must_read_ids_alike_but_may_dial_from_anywhere(tmp_path):
    def check(**formats):
        own = {party: saved(tmp_path, "id\n1\n", id_format=formats[party]) for party in formats}
        run_parties(["a", "b"], lambda parties: check_id_formats(parties, [own[parties.name]]))

    check(a="phone:GB", b="phone:FR")
    assert refusal(check, a="text", b=None).reason.code == "id-formats-differ"


def test_the_summary_and_the_report_say_what_matched_and_what_was_dropped(tmp_path):
    (tmp_path / "a.csv").write_text("id,x\nAnn@x.org,1\nann@x.org,2\n,3\nbo@x.org,4\ncy@x.org,5\n")
    (tmp_path / "b.csv").write_text("id,y\nANN@X.ORG,1\nBo@x.org,2\n")
    (tmp_path / "job.yaml").write_text("{kind: align, parties: [a, b], dataset: d, id: id}")
    data = [word for party in "ab" for word in ("--data", f"{party}:d={tmp_path / party}.csv")]
    keys = ["--read", "a:d.duplicates=last", "--read", "a:d.empty_ids=drop"]
    done = fedwarren("run", tmp_path / "job.yaml", *data, *keys, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    folder = tmp_path / "out" / "a" / done.stdout.strip()
    assert pd.read_parquet(folder / "aligned.parquet")["x"].tolist() == [2, 4]
    page = write_report(folder).read_text()
    for said in ("Matched 2 of 3 ids (66.6%).", "1 row of d with no id", "1 row of d with an id"):
        assert said in done.stderr and said in page
