"""Sample weights, the flags on features, and each party's own measures."""

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.protocols.binning.periods import read_periods
from fedwarren.workers.tables import dataset_from_frame
from tests.binning.running import loans, run, split

LOANS = loans(2000)
JOB = {"id": "customer", "label": "bad"}
ANYTHING = ["small-bins", "varied-weights"]


def table(outcomes, name, party="a"):
    return outcomes[party].tables[name].to_pandas()


def divergence(first, second):
    """The IV formula on two columns of bin numbers."""
    counts = pd.concat([first.value_counts(), second.value_counts()], axis=1).fillna(0)
    shares = counts.add(0.5 * (counts == 0).any(axis=1), axis=0) / counts.sum()
    p, q = shares.to_numpy().T
    return ((p - q) * np.log(p / q)).sum()


@pytest.mark.parametrize("merge", ["none", "chi", "best"])
def test_a_whole_weight_counts_as_that_many_rows(merge):
    frame = LOANS.assign(w=np.random.default_rng(0).integers(1, 5, len(LOANS)))
    cuts = {"age": list(range(22, 78, 4)), "income": [5e3, 1e4, 2e4, 4e4, 8e4]}
    job = JOB | {"features": ["age", "income", "job"], "cuts": cuts, "merge": merge}
    job["rules"] = {"income": {"missing": "nearest"}}
    weighted = run(job | {"weight": "w"}, split(frame, 3), allow=ANYTHING)
    repeated = run(job, split(frame.loc[frame.index.repeat(frame["w"])], 2), allow=ANYTHING)
    found, expected = table(weighted, "bins"), table(repeated, "bins")
    same = ["feature", "bin", "upper", "value", "event_rate", "woe", "iv"]
    pd.testing.assert_frame_equal(found[same], expected[same])
    for name in ("events", "non_events"):
        assert found[f"weighted_{name}"].tolist() == expected[name].tolist()
    assert set(found.groupby("feature")["count"].sum()) == {len(frame)}
    same = ["iv", "fine_iv", "ks", "gini"]
    pd.testing.assert_frame_equal(
        table(weighted, "features")[same], table(repeated, "features")[same]
    )


@pytest.mark.parametrize("weight", [1, 2.0**-40])
def test_equal_weights_change_nothing_and_follow_the_groups(weight):
    frame = LOANS.assign(bad=LOANS["bad"].mask(LOANS.index % 7 == 0))
    job = JOB | {"merge": "best", "special": {"late": [4]}}
    plain = table(run(job, split(frame, 2)), "bins")
    weighted = run(job | {"weight": "w"}, split(frame.assign(w=weight), 2))
    assert any(weighted["b"].facts["moved_rows"].values())
    found = table(weighted, "bins")
    pd.testing.assert_frame_equal(found[list(plain)], plain)
    assert found["weighted_events"].tolist() == (plain["events"] * weight).tolist()


def test_weights_that_vary_within_a_class_need_the_disclosure():
    a, b = split(LOANS.assign(w=np.where(LOANS["bad"], 1.0, 10.0)), 2)
    run(JOB | {"weight": "w"}, [a.assign(w=3), b])
    b.loc[b.index[0], "w"] = 2
    with pytest.raises(FedwarrenError, match="varied-weights") as caught:
        run(JOB | {"weight": "w"}, [a, b], allow=["small-bins"])
    assert caught.value.reason.fault.exit_code == 3


@pytest.mark.parametrize("bad", [-1, np.inf, np.nan])
def test_a_weight_must_be_finite_and_not_negative(bad):
    frame = LOANS.assign(w=np.where(LOANS.index == 5, bad, 1))
    with pytest.raises(FedwarrenError) as caught:
        run(JOB | {"weight": "w"}, split(frame, 2), allow=ANYTHING)
    assert caught.value.reason.code == "bad-weight"


def test_a_feature_that_merging_erased_or_that_may_hold_the_label_is_flagged():
    rng = np.random.default_rng(0)
    bad = rng.random(8000) < 0.2
    rare = (rng.random(8000) < np.where(bad, 0.17, 0.015)) * 1
    leak, noise = bad + rng.normal(0, 0.5, 8000), rng.random(8000)
    frame = pd.DataFrame({"bad": bad, "rare": rare, "leak": leak, "noise": noise})
    facts = run({"label": "bad", "merge": "monotonic"}, split(frame, 2))["a"].facts
    assert (facts["erased_by_merging"], facts["may_hold_label"]) == (["rare"], ["leak"])


def test_each_party_gets_its_own_iv_stability_and_difference():
    parts = split(LOANS.sort_values("age"), 3)
    later = [parts[0].assign(late=2), *parts[1:]]
    job = JOB | {"compare": "later", "features": ["age", "late"]}
    outcomes = run(job, parts, later, allow=["small-bins"])
    binned = {party: table(outcomes, "binned", party) for party in "abc"}
    own, bad = table(outcomes, "own_features").set_index("feature"), parts[0]["bad"].to_numpy() == 1
    for name in ("age", "late"):
        mine, others = binned["a"][name], pd.concat([binned["b"], binned["c"]])[name]
        assert own["iv"][name] == pytest.approx(divergence(mine[bad], mine[~bad]))
        assert own["difference"][name] == pytest.approx(divergence(mine, others))
    assert own["stability"]["age"] == 0 and own["stability"]["late"] > 5
    assert table(outcomes, "own_features", "b")["stability"].tolist() == [0, 0]


def test_each_party_measures_its_own_months():
    days = pd.Timestamp("2024-11-01") + pd.to_timedelta(LOANS["customer"] % 90, "D")
    frame = LOANS.assign(opened=days.mask(LOANS.index % 50 == 0))
    outcomes = run(JOB | {"period": "opened"}, split(frame, 2))
    own, periods = split(frame, 2)[0], table(outcomes, "own_periods").query("feature == 'age'")
    assert periods["period"].fillna("none").tolist() == ["2024-11", "2024-12", "2025-01", "none"]
    bins, months = table(outcomes, "binned")["age"], own["opened"].dt.strftime("%Y-%m")
    for row in periods[:3].itertuples():
        mine, bad = bins[months == row.period], own["bad"][months == row.period] == 1
        expected = [
            len(mine),
            bad.mean(),
            divergence(mine[bad], mine[~bad]),
            divergence(mine, bins),
        ]
        assert [row.count, row.event_rate, row.iv, row.stability] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "periods"),
    [
        (["2024-02-29T23:00:00", "2023-12-01 08:00"], ["2023-12", "2024-02"]),
        (["29/02/2024", "01/12/2023"], ["2023-12", "2024-02"]),
        (["2/29/24", "12/1/23"], ["2023-12", "2024-02"]),
        (["29FEB2024", "01DEC2023"], ["2023-12", "2024-02"]),
        (["Feb 2024", "Dec 2023"], ["2023-12", "2024-02"]),
        ([10, 9], ["9", "10"]),
        (["2024Q1", "2023Q4"], ["2023Q4", "2024Q1"]),
    ],
)
def test_periods_are_put_in_order(cells, periods):
    codes, names = read_periods(dataset_from_frame(pd.DataFrame({"when": cells})), "when")
    assert (codes.tolist(), names) == ([1, 0], periods)


def test_dates_that_could_be_read_in_two_ways_are_no_period():
    with pytest.raises(FedwarrenError, match="day or the month first"):
        read_periods(dataset_from_frame(pd.DataFrame({"when": ["01/02/2024"]})), "when")
