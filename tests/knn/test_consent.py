"""Which jobs need `neighbours` or `single-features`, with an asker that picks job and table."""

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from tests.knn.cases import check, deal, gaussian, run
from tests.support.jobs import guard

ROWS = 400


def outcome(frames, allow=(), **fields):
    """The code of the job's error, or the disclosures that applied."""
    try:
        return run(frames, allow=allow, **fields)[1]["disclosures"]
    except FedwarrenError as error:
        return error.reason.code


def with_labels(labels):
    frames = gaussian(len(labels), 3)
    frames["a"]["train"]["y"] = labels
    del frames["a"]["query"]["y"]
    return frames


@pytest.mark.parametrize(
    ("labels", "fields", "expected"),
    [
        ([0] * 10 + [1] * 10, {}, []),
        ([0] * 31 + [1] * 9, {}, "rare-label-refused"),
        ([0] * 40 + [None] * 5 + [1] * 9, {}, "rare-label-refused"),
        (list(range(40)), {}, "rare-label-refused"),
        ([0.5, 7.25] * 20, {"task": "regress"}, []),
        ([0.5, 7.25] * 20 + [1], {"task": "regress"}, "rare-label-refused"),
        (list(range(50)) * 20, {}, "many-labels-refused"),
        ([2**n for n in range(20)] * 20, {"task": "regress"}, "many-labels-refused"),
        (list(range(10)) * 10, {}, []),
        (list(range(11)) * 109, {}, "many-labels-refused"),
        (list(range(11)) * 110, {}, []),
        ([0, 1] * 10, {"k": 17}, []),
        ([0, 1] * 10, {"k": 18}, "large-k-refused"),
        ([0, 1] * 10, {"k": [3, 19]}, "large-k-refused"),
        ([0, 1] * 10, {"k": 17, "query": "train"}, "large-k-refused"),
        ([0, 1] * 10, {"k": 20}, []),
    ],
)
def test_votes_that_could_name_a_row_need_neighbours(labels, fields, expected):
    assert outcome(with_labels(labels), **fields) == expected
    applied = ["neighbours"] if expected else []
    assert outcome(with_labels(labels), ["neighbours"], **fields) == applied


def test_a_label_is_counted_on_the_rows_that_all_hold():
    frames = with_labels([1] * 12 + [0] * 30)
    frames["b"]["train"] = frames["b"]["train"][3:]
    assert outcome(frames) == "rare-label-refused"


@pytest.mark.parametrize("party", "ab")
def test_the_highest_floor_applies(party):
    frames = with_labels([1] * 24 + [0] * 30)
    assert outcome(frames, guards={party: {"train": guard("id", 24)}}) == []
    assert outcome(frames, guards={party: {"train": guard("id", 25)}}) == "rare-label-refused"
    assert outcome(frames, guards={party: {"train": guard("id", 55)}}) == "too-few-rows"


def test_a_partner_does_not_take_the_label_partys_word_for_many_classes(monkeypatch):
    monkeypatch.setattr(
        "fedwarren.workers.protocols.knn.consent.Consent.check_labels", lambda *_: None
    )
    assert outcome(with_labels(list(range(40)))) == "rare-label-refused"
    assert outcome(with_labels(list(range(20)) * 10)) == "many-labels-refused"


def test_after_aligning_nothing_tells_one_small_overlap_from_another():
    seen = []
    for shared in 0, 1, 9:
        frames, received = with_labels([0, 1] * 20), {}
        frames["b"]["train"].loc[shared:, "id"] += "-stranger"
        with pytest.raises(FedwarrenError) as caught:
            run(frames, received, allow=())
        alignments = [sum(b"align/hello" in each for each in link) for link in received.values()]
        is_followed = any(b"knn/consent" in each for link in received.values() for each in link)
        seen.append((vars(caught.value), alignments, is_followed))
    assert seen[0] == seen[1] == seen[2] and not is_followed


def test_a_tiny_table_runs_where_all_allow_neighbours():
    frames = deal([[x, 1] for x in range(6)], [0, 0, 0, 1, 1, 1], [[0, 1]], "ab")
    check(frames, allow=["neighbours"], k=1, query="train")


def partner(*columns, seed=0):
    """Only b has features. `quiet` columns vary only outside the first half of its people."""
    rng, frames = np.random.default_rng(seed), {"a": {}, "b": {}}
    for name, rows in ("train", ROWS), ("query", 40):
        is_late = (np.arange(rows) >= rows // 2) | (name == "query")
        table = {"id": [f"{name}{n}" for n in range(rows)], "flag": rng.random(rows) < 0.2}
        for n in "12":
            table |= {
                f"real{n}": rng.normal(size=rows),
                f"word{n}": rng.choice(list("pqrs"), rows),
                f"zone{n}": rng.integers(0, 8, rows),
                f"rare{n}": (np.arange(rows) % 37 == int(n)).astype(int),
                f"constant{n}": 1,
                f"quiet{n}": rng.normal(size=rows) * is_late,
                f"nearly_quiet{n}": rng.normal(size=rows) * (is_late | (np.arange(rows) < 3)),
                f"blank{n}": np.where(is_late, rng.normal(size=rows), np.nan),
                f"unasked{n}": rng.normal(size=rows) if name == "train" else np.nan,
                f"retired{n}": rng.choice([f"{name}-p", f"{name}-q"], rows),
                f"serial{n}": [f"{name} no. {row}" for row in range(rows)],
                f"date{n}": pd.date_range("2020-01-01", periods=rows),
            }
        frames["b"][name] = pd.DataFrame(table)[["id", *columns]]
        frames["a"][name] = pd.DataFrame({"id": table["id"]})
    frames["a"]["train"] = frames["a"]["train"][: ROWS // 2].assign(y=[0, 1] * (ROWS // 4))
    return frames


def assert_needs_single_features(frames, **fields):
    assert outcome(frames, **fields) == "few-features-refused"
    assert outcome(frames, ["single-features"], **fields) == ["single-features"]


@pytest.mark.parametrize("named", [["flag"], ["flag", "real1"]])
@pytest.mark.parametrize("fields", [{}, {"ids": ["query1"]}, {"query": "train"}])
def test_fewer_than_three_of_a_partners_columns_need_single_features(named, fields):
    assert_needs_single_features(partner("flag", "real1", "real2"), features={"b": named}, **fields)


@pytest.mark.parametrize(
    ("padding", "is_categorical"),
    [
        *((name, False) for name in ["constant", "quiet", "nearly_quiet", "blank", "unasked"]),
        *((name, False) for name in ["retired", "serial"]),
        *((name, True) for name in ["date", "real", "constant", "quiet"]),
    ],
)
def test_two_more_columns_that_add_nothing_do_not_hide_one(padding, is_categorical):
    extra = [f"{padding}1", f"{padding}2"]
    frames = partner("flag", "word1", "zone1", *extra)
    fields = {"features": {"b": ["flag", *extra]}, "categorical": extra * is_categorical}
    assert_needs_single_features(frames, **fields)


def test_the_default_features_are_judged_too():
    assert_needs_single_features(partner("flag", "quiet1", "quiet2"))
    assert_needs_single_features(partner("flag", "real1", "real2"), categorical=["real1", "real2"])


def test_naming_the_label_after_a_partners_column_does_not_drop_it_unnoticed():
    frames = partner("flag", "real1")
    frames["a"]["train"] = frames["a"]["train"].rename(columns={"y": "real1"})
    assert_needs_single_features(frames, label="real1")


def test_a_narrow_training_table_does_not_single_out_a_column_of_the_queries():
    frames = partner("flag", "real1", "real2")
    frames["b"]["train"] = frames["b"]["train"][["id", "flag"]]
    assert_needs_single_features(frames)


@pytest.mark.parametrize(
    ("columns", "fields"),
    [
        (["flag"], {}),
        (["real1", "real2"], {"features": {"b": ["real2", "REAL1"]}}),
        (["real1", "date1", "date2"], {}),
        (["real1", "constant1", "serial1", "unasked1", "retired1"], {}),
        (["real1", "rare1", "rare2"], {}),
        (["real1", "flag", "zone1"], {"categorical": ["zone1"], "ids": ["query1"]}),
        (["real1", "real2", "flag", "word1"], {"features": {"b": ["real1", "flag", "word1"]}}),
    ],
)
def test_ordinary_jobs_need_no_disclosure(columns, fields):
    assert outcome(partner(*columns), **fields) == []


def test_a_label_partys_own_columns_and_a_partner_that_uses_none_need_no_disclosure():
    frames = gaussian(100, 3, "aaabbb", classes=2)
    assert outcome(frames, features={"a": ["x0"], "b": []}) == []
