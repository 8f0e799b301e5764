"""Rules for single features, and the job that `export --as job` prints."""

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.jobs.spec.text_yaml import parse_yaml
from fedwarren.workers.protocols.binning import Bins
from fedwarren.workers.protocols.binning.as_job import to_job
from fedwarren.workers.tables import dataset_from_frame
from fedwarren.workers.tables.results.summary import summarise
from tests.binning.running import loans, run, split
from tests.binning.test_apply_and_export import JOB as AWKWARD
from tests.binning.test_apply_and_export import awkward_loans

JOB = {"id": "customer", "label": "bad"}
LOANS = loans(1500)


def whole(fields):
    return {"kind": "binning", "parties": ["a", "b"], "dataset": "rows", **fields}


def outcome_of(fields, frame=LOANS, later=None):
    return run(JOB | fields, split(frame, 2), later, allow=["small-bins"])["a"]


def bins_of(outcome, feature):
    return outcome.tables["bins"].to_pandas().query("feature == @feature").reset_index(drop=True)


def test_a_rule_gives_its_feature_what_the_job_would_give_all_and_changes_no_other():
    rule = {"bins": 25, "merge": "valley", "min_share": 0.1, "max_bins": 4}
    ruled, plain, everywhere = map(outcome_of, [{"rules": {"AGE": rule}}, {}, rule])
    pd.testing.assert_frame_equal(
        bins_of(ruled, "AGE").drop(columns="feature"),
        bins_of(everywhere, "age").drop(columns="feature"),
    )
    pd.testing.assert_frame_equal(bins_of(ruled, "income"), bins_of(plain, "income"))


def test_a_rule_can_fix_the_direction():
    rules = {"age": {"merge": "descending"}, "spending": {"merge": "ascending"}}
    outcome = outcome_of({"rules": rules})
    rates = bins_of(outcome, "age")["event_rate"]
    assert len(rates) > 1 and rates.is_monotonic_decreasing
    assert len(bins_of(outcome, "spending")) == 1  # its rates fall


def test_a_rules_cuts_are_final_and_the_loss_of_other_given_cuts_is_told():
    cuts = [25.0, 35.0, 45.0, 55.0, 65.0]
    final = outcome_of({"merge": "monotonic", "rules": {"age": {"cuts": cuts}}})
    assert bins_of(final, "age")["upper"].tolist() == [*cuts, np.inf]
    assert final.facts["merged_cuts"] == {}
    for fields in [
        {"merge": "monotonic", "cuts": {"age": cuts}},
        {"rules": {"age": {"cuts": cuts, "merge": "monotonic"}}},
    ]:
        merged = outcome_of(fields)
        lost = sorted(set(cuts) - set(bins_of(merged, "age")["upper"]))
        assert lost and merged.facts["merged_cuts"] == {"age": lost}
        said = summarise({"kind": "binning", "job": {}, "datasets": {}, **merged.facts})
        assert any("merged away" in line and f"age at {lost[0]}" in line for line in said)


def test_groups_join_categories_and_special_values():
    rules = {
        "job": {"groups": [["owner", "clerk", "astronaut"], ["pilot", "diver"]], "other": "nurse"},
        "late": {"groups": [["-9.0", 3]]},
    }
    outcome = outcome_of({"merge": "chi", "special": {"late": [2, 3, -9]}, "rules": rules})
    jobs, held = bins_of(outcome, "job"), LOANS["job"].value_counts()
    assert dict(zip(jobs["value"], jobs["count"], strict=True)) == {
        "astronaut, clerk, owner": held["clerk"] + held["owner"],
        "diver, pilot": held["diver"] + held["pilot"],
        "driver": held["driver"],
        "unknown": held["unknown"],
        "nurse": held["nurse"],
    }
    assert jobs["kind"].tolist() == ["category"] * 4 + ["other"]
    late = bins_of(outcome, "late").set_index("bin")
    assert late.loc[-3, ["value", "count"]].tolist() == ["3, -9", LOANS["late"].isin([3, -9]).sum()]
    assert -4 not in late.index


def test_a_group_does_not_set_a_rare_category_apart():
    frame = LOANS.assign(job=["pilot", *["diver"] * 12, *["clerk", "nurse"] * 743, "clerk"])
    frame.loc[1:6, "job"] = "sailor"
    counts = [
        run(JOB | {"features": ["job"], "rules": rules}, split(frame, 2))["a"].tables["own_bins"]
        for rules in [{}, {"job": {"groups": [["clerk", "pilot"]]}}]
    ]
    assert counts[0].equals(counts[1])


def test_missing_values_join_the_bin_of_the_closest_event_rate():
    apart = bins_of(outcome_of({}), "income").set_index("bin")
    nearest = (apart["event_rate"].drop(-1) - apart["event_rate"][-1]).abs().idxmin()
    fields = {"rules": {"income": {"missing": "nearest"}}, "compare": "later"}
    outcome = outcome_of(fields, later=split(LOANS, 2))
    expected = apart["events"].drop(-1)
    expected[nearest] += apart["events"][-1]
    assert bins_of(outcome, "income").set_index("bin")["events"].to_dict() == expected.to_dict()
    feature = outcome.tables["features"].to_pandas().set_index("feature").loc["income"]
    assert feature["missing"] == LOANS["income"].isna().sum()
    assert feature["stability"] == 0
    assert feature["fine_iv"] == pytest.approx(apart["iv"].sum())
    bins, own = Bins.from_run(outcome.facts), dataset_from_frame(split(LOANS, 2)[0])
    assert bins.binned(own, bins.assign(own)).equals(outcome.tables["binned"])


@pytest.mark.parametrize("allow", [[], ["small-bins"]], ids=str)
def test_the_exported_job_gives_the_same_bins(allow):
    rules = {
        "income": {"missing": "nearest"},
        "late": {"groups": [[-9, -7]]},
        "edge": {"merge": "none"},
    }
    fields = AWKWARD | {"merge": "best", "ranges": {"age": [20, 70]}, "rules": rules}
    parts = split(awkward_loans(), 2)
    first = run(fields, parts, allow=allow)["a"]
    stored = parse_job(whole(fields)).model_dump(mode="json")
    exported = parse_yaml(to_job(stored, Bins.from_run(first.facts).features).encode())
    again = run(exported, parts, allow=allow)["a"]
    assert again.tables["binned"].equals(first.tables["binned"])
    # The lowest finite number stands for a cut at minus infinity.
    before, after = (
        each.tables["bins"].drop_columns(["lower", "upper"]) for each in (first, again)
    )
    assert after.equals(before)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"age": {"groups": [[20, 21]]}}, "list the feature as `categorical`"),
        ({"job": {"groups": [["clerk"], ["clerk", "nurse"]]}}, "no value in two"),
        ({"job": {"cuts": [1]}}, "holds text"),
        ({"age": {"bins": 101}}, "at most 100 bins"),
        ({"age": {"max_bins": 3}}, "Give it a `merge`"),
        ({"age": {"cuts": [30], "bins": 3}}, "Keep one"),
        ({"age": {"cut": [30]}}, "Did you mean `cuts`"),
        ({"aeg": {"bins": 3}}, "aeg"),
    ],
)
def test_a_bad_rule_is_explained(rules, words):
    with pytest.raises(FedwarrenError, match=words):
        parse_job(whole(JOB | {"rules": rules}))
        run(JOB | {"rules": rules}, split(LOANS, 2))
