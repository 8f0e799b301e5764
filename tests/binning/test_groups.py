"""Each party counts its people only in whole groups, whatever the job and the other's table."""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import SMALL_CLASS
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.protocols.binning import STEPS
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.guard import Guard
from tests.binning.running import arrange, check, column, loans, run, split
from tests.support.binning_oracle import assert_same_tables, expected_tables
from tests.support.jobs import guard, run_job


def table(x, **columns):
    return pd.DataFrame({"x": x, "y": np.arange(len(x)) % 2, **columns})


def counted(outcomes, party="b"):
    bins, counts = (column(outcomes, "own_bins", name, party) for name in ("bin", "count"))
    return {number: count for number, count in zip(bins, counts, strict=True) if count}


def at_b(**fields):
    """A policy and a ledger for party b, which last from job to job."""
    return {"b": {"rows": guard(**fields), "later": guard(**fields)}}


PADDING = table(np.repeat(np.arange(100.0), 10))


@pytest.mark.parametrize(
    ("cuts", "expected"),
    [
        ([9, 49], {0: 10, 1: 40, 2: 50}),
        ([8], {1: 100}),
        ([90], {0: 100}),
        ([19, 22, 49], {0: 20, 2: 30, 3: 50}),
        ([19, 27, 31], {0: 20, 1: 12, 3: 68}),
        ([19, 25, 31], {0: 20, 2: 12, 3: 68}),
    ],
    ids=["whole", "low end", "high end", "nearer below", "nearer above", "tie"],
)
def test_a_cut_that_would_leave_a_small_group_gives_way_to_the_nearest_boundary(cuts, expected):
    outcomes = check({"label": "y", "cuts": {"x": cuts}}, [PADDING, table(np.arange(100.0))])
    assert counted(outcomes) == expected
    assert column(outcomes, "binned", "x", "b") == np.searchsorted(cuts, range(100)).tolist()
    assert column(outcomes, "features", "exact") == [cuts == [9, 49]]


def test_each_party_is_told_only_of_its_own_moved_rows():
    outcomes = run({"label": "y", "cuts": {"x": [19, 22]}}, [PADDING, table(np.arange(100.0))])
    assert [outcomes[party].facts["moved_rows"] for party in "ab"] == [{"x": 0}, {"x": 3}]


def test_a_range_whose_rows_were_all_moved_has_no_count_and_its_neighbours_woe():
    x = [1.0] * 20 + [2.0] * 6 + [3.0] * 20
    part = pd.DataFrame({"x": x, "y": [1] * 15 + [0] * 28 + [1] * 3})
    outcomes = check({"label": "y", "cuts": {"x": [1, 2]}, "encode": "woe"}, [part, part])
    assert column(outcomes, "bins", "count") == [40, 0, 52]
    first, empty, last = column(outcomes, "bins", "woe")
    assert first == empty != last
    assert column(outcomes, "bins", "iv")[1] == 0


def test_a_rare_code_keeps_its_bin_number_and_gives_missing_values_no_woe():
    part = table([*np.arange(200.0) % 4, *[96] * 5])
    part.loc[200:, "y"] = 1
    outcomes = check({"label": "y", "special": {"x": [96]}}, [part[:200], part])
    assert column(outcomes, "bins", "bin") == [0, 1, 2, 3]
    assert column(outcomes, "binned", "x", "b")[-5:] == [-2] * 5
    [feature] = outcomes["b"].facts["model"]["features"]
    assert feature["special"] == {"96": -2} and "-1" not in feature["woe"]


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([1] * 20 + [2] * 30 + [None] * 9, {0: 20, 1: 39}),
        ([1] * 20 + [2] * 30 + [None] * 10, {0: 20, 1: 30, -1: 10}),
        ([1] * 9 + [None] * 30, {-1: 39}),
        (["u"] * 20 + ["v"] * 30 + ["w"] * 5 + ["z"] * 4 + [None], {0: 20, 1: 40}),
        (["u"] * 20 + ["v"] * 30 + ["w"] * 5 + ["z"] * 5, {0: 20, 1: 30, 3: 10}),
        ([*"abcdefghijklmnopqrst", None], {3: 21}),
    ],
)
def test_what_is_too_small_goes_to_a_place_that_no_job_can_change(x, expected):
    asker = table([*"uvw"] * 20 if isinstance(x[0], str) else [1, 2] * 30)
    assert counted(check({"label": "y"}, [asker, table(x)])) == expected


def test_the_floor_counts_people_who_have_a_label_and_not_rows():
    monthly = table(np.arange(40.0).repeat(12), who=np.arange(40).repeat(12))
    monthly["y"] = (monthly["who"] % 2).where(monthly["who"] >= 3)
    asker = PADDING.assign(who=-1 - np.arange(1000))
    job = {"id": "who", "label": "y", "cuts": {"x": [11, 12, 13]}}
    assert counted(check(job, [asker, monthly])) == {0: 13 * 12, 3: 27 * 12}


@pytest.mark.parametrize("id", [["who"], ["branch", "who"]])
def test_a_category_of_one_person_with_many_rows_is_never_named(id):
    who = np.arange(40).repeat(12)
    monthly = table([f"confidential-{n}" for n in who], who=who.astype(str), branch=1)
    received, asker = {}, table(["u"] * 40, who=[f"a{n}" for n in range(40)], branch=1)
    outcomes = run({"label": "y"}, [asker, monthly], received=received, guards=at_b(id=id))
    assert column(outcomes, "features", "feature") == ["x", "branch"][: 3 - len(id)]
    assert b"confidential" not in b"".join(received["a", "b"])


@pytest.mark.parametrize("empty", [None, ""])
def test_rows_without_an_id_count_as_one_person(empty):
    part = table(["u"] * 30 + ["v"] * 30, who=[f"p{n}" for n in range(30)] + [empty] * 30)
    outcomes = run({"id": "who", "label": "y"}, [part[:30], part])
    assert column(outcomes, "bins", "value") == ["u"]


def test_a_party_may_raise_its_own_floor_and_no_others():
    parts, job = [table(np.arange(100.0))] * 2, {"label": "y", "bins": 5}
    outcomes = run(job, parts, guards=at_b(floor=30))
    assert counted(outcomes, "a") == dict.fromkeys(range(5), 20)
    assert sorted(counted(outcomes).values()) == [40, 60]
    assert [outcomes[party].facts["floor"] for party in "ab"] == [10, 30]


@pytest.mark.parametrize("y", [[1] * 9 + [0] * 51, [0] * 9 + [1] * 51, [1] + [None] * 59])
def test_a_class_of_too_few_people_fails_the_job_unless_all_allow_small_bins(y):
    parts = [PADDING, table(np.arange(60.0)).assign(y=y)]
    with pytest.raises(FedwarrenError) as caught:
        run({"label": "y"}, parts)
    assert (caught.value.reason, caught.value.reason.fault.exit_code) == (SMALL_CLASS, 2)
    check({"label": "y"}, parts, allow=["small-bins"])


def test_many_rows_of_few_people_do_not_make_a_class():
    monthly = table(np.arange(480.0), who=np.arange(40).repeat(12))
    monthly["y"] = (monthly["who"] < 9).astype(int)
    with pytest.raises(FedwarrenError) as caught:
        run({"id": "who", "label": "y"}, [PADDING.assign(who=range(1000)), monthly])
    assert caught.value.reason is SMALL_CLASS


def test_taking_each_common_label_value_in_turn_does_not_leave_the_rare_one():
    part = table(np.arange(100.0)).assign(y=["paid"] * 60 + ["late"] * 39 + ["fraud"])
    parts, guards = [part[:99], part], at_b()
    for _ in range(2):
        run({"label": "y", "event": "late"}, parts, guards=guards)
    with pytest.raises(FedwarrenError) as caught:
        run({"label": "y", "event": "paid"}, parts, guards=guards)
    assert caught.value.reason is SMALL_CLASS
    run({"label": "y", "event": "paid"}, parts, guards=at_b())


def test_later_jobs_only_refine_the_groups_and_a_repeated_job_counts_alike():
    parts, guards = [PADDING, table(np.arange(100.0))], at_b()

    def count(*cuts, allow=()):
        return counted(run({"label": "y", "cuts": {"x": cuts}}, parts, None, allow, None, guards))

    assert count(50, allow=["small-bins"]) == {0: 51, 1: 49}
    assert count(49) == count(50) == count(45) == {0: 50, 1: 50}
    assert count(50, allow=["small-bins"]) == {0: 51, 1: 49}
    assert count(57, 62) == count(57, 62) == {0: 63, 2: 37}


def test_boundaries_that_new_data_would_make_unsafe_are_passed_over_whatever_the_job():
    guards, job = at_b(), {"label": "y", "cuts": {"x": [29, 39, 69]}}
    run(job, [PADDING, table(np.arange(100.0))], guards=guards)
    fewer = [PADDING, table(np.delete(np.arange(100.0), 35))]
    assert counted(run(job | {"cuts": {"x": [39]}}, fewer, guards=guards)) == {0: 30, 1: 69}
    assert counted(run(job, fewer, guards=guards)) == {0: 30, 2: 39, 3: 30}


def test_spellings_of_one_number_are_categories_but_a_range_cannot_undo_their_groups():
    part = table(["007"] * 12 + ["7"] * 12 + ["8"] * 3 + ["9"] * 30)
    guards, asker = at_b(), table(["007", "7", "8", "9"] * 10)
    as_codes = run({"label": "y", "categorical": ["x"]}, [asker, part], guards=guards)
    assert counted(as_codes) == {0: 12, 1: 12, 3: 33}
    as_range = run({"label": "y", "cuts": {"x": [8]}}, [asker, part], guards=guards)
    assert counted(as_range) == {0: 24, 1: 33}


def test_a_job_in_which_no_group_is_small_gives_what_small_bins_gives():
    job = {"id": "customer", "label": "bad", "special": {"late": [-9]}, "merge": "best"}
    parts = split(loans(9000), 2)
    guarded, plain = (run(job, parts, allow=allow)["b"] for allow in ([], ["small-bins"]))
    assert guarded.tables == plain.tables
    assert all(guarded.tables["features"]["exact"].to_pylist())


# Party a chooses its table and the jobs. Party b holds what it holds.

VALUES = st.integers(-1, 41)


def held_by_b(seed):
    rng = np.random.default_rng(seed)
    who = np.arange(120).repeat(rng.integers(1, 1 + rng.choice([1, 4, 14]), 120))
    x = rng.integers(0, rng.choice([6, 40]), 120)[who] + rng.choice([0, 0, 0, 1], len(who))
    words = rng.choice([*"uvwxyz"], 120, p=[0.5, 0.25, 0.12, 0.07, 0.04, 0.02])[who]
    frame = pd.DataFrame({"who": who, "x": x.astype(float), "t": words, "y": who % 2})
    for name in "xty":
        frame[name] = frame[name].mask(rng.random(120)[who] < rng.choice([0, 0.03, 0.2]))
    return frame


@st.composite
def requests(draw):
    """A job, and the asker's table for it."""
    x = np.repeat(draw(st.lists(VALUES, min_size=2, max_size=30)), 10)
    words = draw(st.lists(st.sampled_from("uvwxyz"), min_size=1))
    asker = table(x, t=np.resize(words, len(x)), who=np.arange(len(x)))
    job = {"id": "who", "label": "y", "shards": draw(st.integers(1, 2))}
    job["special"] = {
        "x": draw(st.lists(VALUES, max_size=3, unique=True)),
        "t": draw(st.lists(st.sampled_from("uxz"), max_size=1)),
    }
    job |= draw(
        st.fixed_dictionaries({"bins": st.integers(2, 30), "publish_cuts": st.booleans()})
        | st.builds(lambda cuts: {"cuts": {"x": cuts}}, st.lists(VALUES, max_size=12, unique=True))
        | st.just({"categorical": ["x"]})
    )
    return job, asker


def run_and_watch(job, asker, held, boundaries, floor=10):
    """Each party's outcome, and the bin in which b counted each row, by feature."""
    places = {}

    def work(job, context, plan, shard):
        part = STEPS.work(job, context, plan, shard)
        if context.parties.name == "b":
            places.update(
                {name: CountedBins.from_state(t).counted_codes for name, t in part.items()}
            )
        return part

    job = {"kind": "binning", "dataset": "rows", **job}
    guards = {"b": {"rows": Guard(["who"], floor, boundaries)}}
    outcomes = run_job(replace(STEPS, work=work), job, arrange([asker, held]), guards=guards)
    # These places are what the asker sees, once it takes its own counts from the pooled ones.
    seen, own = (outcomes["a"].tables[name].to_pandas() for name in ("bins", "own_bins"))
    for row, mine in zip(seen.itertuples(), own.itertuples(), strict=True):
        labels = held["y"][places[row.feature] == row.bin]
        assert (row.count - mine.count, row.events - mine.events) == (len(labels), labels.sum())
    return outcomes, places


def assert_no_few_people_stand_apart(held, views, floor=10):
    """No sum or difference of the jobs' bins can be of fewer people than its smallest cell."""
    for feature in views[0]:
        cells = defaultdict(set)
        for row, (who, label) in enumerate(zip(held["who"], held["y"], strict=True)):
            cells[tuple(view[feature][row] for view in views)] |= {who} if label == label else set()
        assert min(map(len, cells.values())) >= floor


@settings(max_examples=20)
@given(
    st.integers(0, 10_000),
    st.sampled_from([10, 10, 17]),
    st.lists(requests(), min_size=2, max_size=4),
)
def test_no_series_of_jobs_sets_under_the_floor_of_people_apart(
    tmp_path_factory, seed, floor, series
):
    held, place = held_by_b(seed), str(tmp_path_factory.mktemp("ledger") / "ledger.db")
    views, ledgers = [], {}
    for job, asker in series:
        with closing(Ledger(place, "b")) as restarted:
            outcomes, view = run_and_watch(job, asker, held, restarted.boundaries("rows"), floor)
        views.append(view)
        ledgers.pop(("a", "rows", "y", "x"), None)
        frames = arrange([asker, held])
        expected = expected_tables({"dataset": "rows", **job}, frames, 10, ledgers, {"b": floor})
        assert_same_tables(outcomes["b"].tables, expected["b"])
    assert_no_few_people_stand_apart(held, views, floor)


def test_replicas_that_read_the_ledger_at_the_same_moment_still_share_their_groups(tmp_path):
    held = table(np.arange(100.0), who=range(100))
    all_have_read = threading.Barrier(3, timeout=120)

    class Racing:
        def __init__(self, boundaries):
            self.read, self._extend, self._waits = boundaries.read, boundaries.extend, [1]

        def extend(self, *arguments):
            if self._waits and self._waits.pop():
                all_have_read.wait()
            return self._extend(*arguments)

    def replica(cut):
        with closing(Ledger(str(tmp_path / "ledger.db"), "b")) as ledger:
            job = {"label": "y", "cuts": {"x": [cut, cut + 20]}}
            return run_and_watch(job, PADDING, held, Racing(ledger.boundaries("rows")))[1]

    with ThreadPoolExecutor(3) as replicas:
        views = list(replicas.map(replica, [30, 31, 32]))
    assert_no_few_people_stand_apart(held, views)
    assert all(len(set(view["x"])) == 3 for view in views)
