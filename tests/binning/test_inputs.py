"""How a job meets the parties' columns and labels."""

import json

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError, binning, data
from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.workers.protocols.binning import STEPS
from fedwarren.workers.protocols.steps import Context
from fedwarren.workers.tables import dataset_from_frame
from tests.binning.running import arrange, check, column, loans, run, split
from tests.support.jobs import guards_for, run_job
from tests.support.parties import run_parties

JOB = {"id": "customer", "label": "bad"}


@pytest.fixture
def pair():
    return [part.copy() for part in split(loans(200), 2)]


def error_of(job, parts, later=None):
    with pytest.raises(FedwarrenError) as caught:
        run(job, parts, later)
    return caught.value


def test_names_match_in_any_order_and_case_and_take_the_jobs_spelling_or_the_firsts(pair):
    clean = run(JOB, pair)
    pair[1] = pair[1].rename(columns=lambda name: f" {name.upper()} ").iloc[:, ::-1]
    outcomes = run(JOB | {"id": "Customer", "special": {"AGE": []}}, pair)
    names = ["Customer", "income", "spending", "AGE", "late", "job"]
    assert outcomes["b"].tables["binned"] == clean["b"].tables["binned"].rename_columns(names)


@pytest.mark.parametrize(
    ("fields", "blame"),
    [({}, (data.EXTRA_COLUMN, "a")), ({"features": ["age"]}, (data.MISSING_COLUMN, "b"))],
)
def test_a_column_that_one_party_lacks_fails_alike_at_both(pair, fields, blame):
    frames = arrange([pair[0], pair[1].drop(columns="age")])
    job = BinningJob(kind="binning", parties=["a", "b"], dataset="rows", **JOB, **fields)

    def play(parties):
        datasets = {"rows": dataset_from_frame(frames[parties.name]["rows"])}
        with pytest.raises(FedwarrenError) as caught:
            STEPS.prepare(job, Context(parties, datasets, guards_for(job, datasets)))
        return caught.value.reason, caught.value.party or parties.name, caught.value.column

    assert run_parties("ab", play) == dict.fromkeys("ab", (*blame, "age"))


def test_the_compare_dataset_needs_the_features_but_no_id_or_label(pair):
    check(
        JOB | {"compare": "later"}, pair, [part.drop(columns=["customer", "bad"]) for part in pair]
    )
    error = error_of(JOB | {"compare": "later"}, pair, [pair[0], pair[1].drop(columns="job")])
    assert (error.reason, error.party, error.column) == (data.MISSING_COLUMN, "b", "job")


def test_a_file_with_no_header_does_not_show_its_first_row_as_column_names(pair):
    pair[1].columns = [f"confidential {place}" for place in range(pair[1].shape[1])]
    received = {}
    with pytest.raises(FedwarrenError):
        run_job(STEPS, {"kind": "binning", "dataset": "rows", **JOB}, arrange(pair), (), received)
    assert received["a", "b"] and b"confidential" not in b"".join(received["a", "b"])


@pytest.mark.parametrize("parties", [2, 3])
@pytest.mark.parametrize("first", ["confidential", "age"])
def test_nor_does_it_when_the_job_names_no_column(pair, parties, first):
    pair[1].columns = [first, *(f"confidential {place}" for place in range(1, pair[1].shape[1]))]
    frames, received = arrange([*pair, pair[0]][:parties]), {}
    with pytest.raises(FedwarrenError) as caught:
        run_job(STEPS, {"kind": "binning", "dataset": "rows"}, frames, (), received)
    assert (caught.value.reason, caught.value.column) == (binning.FEW_SHARED_NAMES, None)
    assert received["a", "b"] and not any(b"confidential" in b"".join(m) for m in received.values())


def test_nor_does_a_compare_file_with_no_header(pair):
    later = [pair[0], pair[1].add_prefix("confidential ")]
    job, received = {"kind": "binning", "dataset": "rows", "compare": "later", **JOB}, {}
    with pytest.raises(FedwarrenError):
        run_job(STEPS, job, arrange(pair, later), (), received)
    assert received["a", "b"] and b"confidential" not in b"".join(received["a", "b"])


def test_dates_that_only_one_party_has_do_not_count_against_its_names():
    rows = {"x": np.arange(40.0)}
    outcomes = run({}, [rows, rows | {"opened": "2024-01-31", "closed": "2024-02-29"}])
    assert column(outcomes, "features", "feature") == ["x"]


def test_a_column_that_is_empty_at_one_party_or_at_all_is_missing_there(pair):
    pair[0]["job"], pair[1]["age"] = np.nan, None
    pair[0]["income"] = pair[1]["income"] = np.nan
    check(JOB | {"merge": "best"}, pair)


def test_numbers_at_one_party_and_text_at_another_are_an_error_unless_categorical(pair):
    pair[1]["late"] = np.where(pair[1]["late"] == 0, "0", "some")
    pair[1].loc[pair[1].index[:60], "late"] = "some"
    error = error_of(JOB, pair)
    assert (error.reason, error.column) == (binning.TYPES_DIFFER, "late")
    outcomes = run({"features": ["late"], "categorical": ["late"]}, pair, allow=["small-bins"])
    counts = dict(zip(*(column(outcomes, "bins", c) for c in ("value", "count")), strict=True))
    assert counts["0"] == (pair[0]["late"] == 0).sum() + (pair[1]["late"] == "0").sum()


def test_categories_that_are_numbers_are_ordered_as_numbers_if_they_can_be_read():
    part = {"x": [10, 9, -1] * 10, "z": ["2,500", "1,234", "7"] * 10}
    outcomes = run({"categorical": ["x", "z"]}, [part, part])
    assert column(outcomes, "bins", "value") == ["-1", "9", "10", "1,234", "2,500", "7"]


@pytest.mark.parametrize("special", [{}, {"x": ["True"]}], ids=["category", "special"])
def test_booleans_are_the_same_at_a_party_that_has_no_third_value(special):
    parts = [{"x": ["True", "False"] * 10}, {"x": ["True", "False", "Unknown"] * 10}]
    check({"special": special}, parts)


def test_a_stray_word_among_numbers_is_an_error(pair):
    pair[1]["age"] = ["old", *map(str, pair[1]["age"][1:])]
    error = error_of(JOB, pair)
    assert (error.reason, error.column) == (data.MIXED_COLUMN, "age")


def test_dates_are_left_out_and_listed_unless_the_job_names_them(pair):
    for part in pair:
        part["opened"] = pd.Timestamp("2024-01-31")
    pair[1]["closed"] = "2025-02-28"
    outcome = run(JOB, pair)["a"]
    assert outcome.facts["date_columns"] == ["opened", "closed"]
    assert "opened" not in outcome.tables["binned"].column_names
    assert error_of(JOB | {"features": ["opened"]}, pair).reason is data.DATE_COLUMN
    as_categories = run({"features": ["opened"], "categorical": ["opened"]}, pair)
    assert column(as_categories, "bins", "value") == ["2024-01-31"]


@pytest.mark.parametrize(
    ("first", "second", "event"),
    [
        ([False, True], ["No", " YES"], None),
        ([0.0, 1.0], ["FALSE", "True"], None),
        (["good", "Bad"], ["GOOD", "bad"], "bad"),
        ([1, 2], ["1.0", "2.0"], 2),
        ([1, 0], ["yes", "no"], False),
    ],
)
def test_parties_may_spell_their_labels_differently(pair, first, second, event):
    clean = run(JOB, pair)
    for part, spelling in zip(pair, (first, second), strict=True):
        part["bad"] = [spelling[label] for label in part["bad"]]
    assert run(JOB | {"event": event}, pair)["b"].tables == clean["b"].tables


def test_an_event_among_several_values_is_set_against_the_rest():
    check({"label": "job", "event": "nurse", "features": ["age"]}, split(loans(400), 2))


def test_a_party_whose_two_labels_both_differ_from_the_event_is_an_error(pair):
    pair[0]["bad"] = np.where(pair[0]["bad"], "bad", "good")
    pair[1]["bad"] = np.where(pair[1]["bad"], "B", "G")
    assert error_of(JOB | {"event": "bad"}, pair).reason is binning.EVENT_NOT_FOUND


def test_a_label_of_one_class_is_fine_at_one_party_but_not_at_all(pair):
    pair[0]["bad"] = 0
    check(JOB, pair)
    pair[1]["bad"] = 0
    assert error_of(JOB, pair).reason is binning.ONE_CLASS


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"bins": 101}, binning.TOO_MANY_BINS),
        ({"cuts": {"age": list(range(100))}}, binning.TOO_MANY_BINS),
        ({"special": {"age": list(range(101))}}, binning.TOO_MANY_BINS),
        ({"features": ["BAD"]}, binning.TWO_ROLES),
        ({"special": {"age": [1], "Age": [2]}}, binning.TWO_ROLES),
        ({"cuts": {"age": [30]}, "ranges": {"age": [0, 99]}}, binning.TWO_ROLES),
        ({"cuts": {"job": [1]}}, binning.CUTS_ON_TEXT),
        ({"special": {"age": ["old"]}}, binning.BAD_SPECIAL),
        ({"special": {"age": [1, "1.0"]}}, binning.BAD_SPECIAL),
        ({"special": {"agee": [1]}}, data.MISSING_COLUMN),
        ({"label": "late"}, binning.UNNAMED_EVENT),
        ({"label": None, "select": {"top": 3}}, binning.SCREENING_NEEDS_LABEL),
    ],
    ids=lambda value: getattr(value, "code", ""),
)
def test_a_job_that_cannot_be_followed_is_refused(pair, fields, reason):
    assert error_of(JOB | fields, pair).reason is reason


def test_a_table_with_nothing_to_bin_is_an_error(pair):
    parts = [part[["customer", "bad"]] for part in pair]
    assert error_of(JOB, parts).reason is binning.NO_FEATURES


def test_the_facts_are_plain_json_even_with_an_infinite_cut():
    outcome = run({"bins": 2}, [{"x": [-np.inf] * 10}, {"x": [0.0] * 10}])["a"]
    facts = json.loads(json.dumps(outcome.facts, allow_nan=False))
    assert facts["model"]["features"][0]["cuts"] == ["-inf"]
