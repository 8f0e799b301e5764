import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.workers.protocols.knn import distances, exact
from tests.knn.cases import JOB, check, deal, gaussian, run
from tests.support.knn_oracle import pool

SEEDS = st.integers(0, 2**32)
OWNERS = st.sampled_from(["ab", "aabb", "bb", "abc", "bcd", "abcd"])


def identifying(count):
    """Labels whose mean says which rows were averaged."""
    return np.random.default_rng(count).random(count)


def hard_table(kind, rng, rows, columns):
    train, queries = rng.standard_normal((rows, columns)), rng.standard_normal((6, columns))
    if kind == "far queries":
        queries[::2, rng.integers(columns)] += 1e6
    elif kind == "outliers":
        train[rng.integers(rows), rng.integers(columns)] = 1e6
    elif kind == "offset":
        train[rng.random(train.shape) < 0.1] = np.nan
        train, queries = train + 1e9, queries + 1e9
    elif kind == "repeated":
        train = train[rng.integers(0, max(1, rows // 20), rows)]
        queries[:3] = train[0]
    elif kind == "equal":
        train[:] = 7
    elif kind == "opposed":
        angles = rng.random(rows) * np.pi / 2
        train[:], queries = 0, queries * 1e-3
        train[:, 0], train[:, -1] = np.cos(angles), np.sin(angles)
    elif kind == "missing":
        train[rng.random(train.shape) < 0.3] = queries[rng.random(queries.shape) < 0.3] = np.nan
    return train, queries


def assert_precision_rule(neighbours, job, frames):
    """Each neighbour is the pooled one of its rank, or as near as the rule lets rows swap."""
    pooled = pool(job, frames)
    power = 2 if job["metric"] == "manhattan" else 1
    for query, id in enumerate(pooled.query_ids):
        squared = pooled.distances(query) ** power
        rows = pooled.labels.index.get_indexer(neighbours.loc[neighbours["id"] == id, "neighbour"])
        assert len(set(rows)) == job["k"]
        least = np.sort(squared)[: job["k"]]
        floor = 1e-18 if job["scale"] == "none" else 1e-8
        assert (abs(squared[rows] - least) < np.maximum(floor, 1e-9 * least)).all()


@given(st.integers(1, 400), OWNERS, st.integers(1, 7), st.sampled_from([0, 1, 2, 26]), SEEDS)
def test_predictions_are_the_pooled_ones(rows, owners, k, classes, seed):
    frames = gaussian(rows, 5, owners, classes, seed)
    check(frames, k=min(k, rows), task="classify" if classes else "regress")


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("kind", ["outliers", "offset", "repeated", "equal", "opposed", "missing"])
@pytest.mark.parametrize(("owners", "metric"), [("aabb", "euclidean"), ("abc", "manhattan")])
def test_hard_tables_give_the_pooled_neighbours(kind, scale, owners, metric):
    train, queries = hard_table(kind, np.random.default_rng(1), 600, len(owners))
    frames = deal(train, identifying(600), queries, owners)
    check(frames, task="regress", scale=scale, metric=metric)


@given(
    st.sampled_from(["far queries", "outliers", "offset", "repeated", "equal", "opposed"]),
    st.sampled_from(["standard", "none"]),
    st.sampled_from(["euclidean", "manhattan"]),
    OWNERS,
    st.sampled_from([1, 2, 30, 500]),
    SEEDS,
)
def test_the_precision_rule_holds(kind, scale, metric, owners, rows, seed):
    train, queries = hard_table(kind, np.random.default_rng(seed), rows, len(owners))
    frames = deal(train, np.zeros(rows, int), queries, owners)
    fields = {"k": rows if rows <= 30 else 4, "scale": scale, "metric": metric}
    tables, _ = run(frames, neighbours=True, **fields)
    assert_precision_rule(tables["neighbours"], JOB | fields, frames)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("owners", ["ab", "abc"])
def test_the_default_keys_tell_apart_rows_just_beyond_the_rule(metric, owners):
    # Squared distances near 9 are where rounding a Manhattan distance matters most.
    rng, columns = np.random.default_rng(2), len(owners)
    train = np.vstack([np.ones((50, columns)), -np.ones((50, columns))])
    train += rng.uniform(-1e-8, 1e-8, train.shape)
    reach = 3 / (columns if metric == "manhattan" else columns**0.5)
    queries = 1 + reach + rng.uniform(-0.1, 0.1, (40, columns))
    frames, fields = deal(train, np.arange(100.0), queries, owners), {"k": 1, "metric": metric}
    tables, _ = run(frames, task="regress", **fields)
    found = tables["predictions"]
    found["neighbour"] = [f"train{row:.0f}" for row in found["prediction"]]
    assert_precision_rule(found, JOB | fields | {"scale": "standard"}, frames)


def test_opposed_distances_fail_the_certificate_until_every_row_is_a_candidate():
    train, queries = hard_table("opposed", np.random.default_rng(3), 2000, 2)
    _, facts = check(deal(train, identifying(2000), queries, "ab"), task="regress", scale="none")
    assert len(facts["queries_by_pass"]) >= 4


def test_rows_beyond_the_first_cap_are_found_by_a_wider_pass():
    # Each row is near at one party and 10^7 away at the other.
    train = np.random.default_rng(4).random((40, 2)) * 1e3 + 1e7 * np.tile(np.eye(2), (20, 1))
    frames = deal(train, identifying(40), np.zeros((2, 2)), "ab")
    _, facts = check(frames, task="regress", scale="none")
    assert len(facts["queries_by_pass"]) > 1


def test_most_queries_are_certified_in_the_first_pass():
    _, facts = check(gaussian(5000, 40))
    first, second = [*facts["queries_by_pass"], 0][:2]
    assert first == 40 and second < 10


def test_whole_numbers_tie_exactly_beyond_the_precision_of_a_float():
    # (pr - qs)^2 + (ps + qr)^2 = (pr + qs)^2 + (ps - qr)^2, here about 10^19.
    rng = np.random.default_rng(5)
    for p, q, r, s in rng.integers(30_000, 50_000, (5, 4)).tolist():
        rows = [[p * r - q * s, p * s + q * r], [p * r + q * s, p * s - q * r]]
        for owners, order in itertools.product(["ab", "bb"], [1, -1]):
            frames = deal(rows[::order], [0, 1], [[0, 0]], owners)
            assert run(frames, k=1, scale="none")[0]["predictions"]["prediction"].item() == 0


@pytest.mark.parametrize("owners", ["aab", "aba", "baa", "abb", "bbb", "abc"])
def test_a_tie_goes_to_the_smaller_id_however_the_columns_are_split(owners):
    for rows in ([[1, 2, 5], [5, 2, 1]], [[5, 2, 1], [1, 2, 5]], [[2, 1, 5], [2, 5, 1]]):
        frames = deal(rows, [1, 0], [[0, 0, 0]], owners)
        assert run(frames, k=1, scale="none")[0]["predictions"]["prediction"].item() == 1


def test_ids_are_compared_as_text():
    frames = deal(np.zeros((2, 2)), ["nine", "ten"], [[0, 0]], "ab")
    for own in frames.values():
        own["train"]["id"] = [9, 10]
    assert run(frames, k=1)[0]["predictions"]["prediction"].item() == "ten"


def test_a_tied_vote_goes_to_the_smallest_label():
    tables, _ = run(deal([[1], [4]], [0, 1], [[2]], "b"), k=2)
    expected = {"id": "query0", "prediction": 0, "status": "ok", "p_0": 0.5, "p_1": 0.5}
    assert tables["predictions"].to_dict("records") == [expected]


def test_means_keep_small_labels_beside_a_huge_one():
    labels = np.concatenate([[1e11], np.random.default_rng(6).normal(0, 1e-2, 99)])
    frames = deal(np.arange(100.0)[:, None], labels, [[50.2], [70.2]], "b")
    predictions = run(frames, task="regress")[0]["predictions"]["prediction"]
    np.testing.assert_allclose(
        predictions, [labels[49:52].mean(), labels[69:72].mean()], rtol=1e-13
    )


@pytest.mark.parametrize("owners", ["aabb", "abc"])
@pytest.mark.parametrize(("queries", "shards"), [(23, 2), (3, 5)])
def test_blocks_batches_lanes_and_shards_change_no_result(monkeypatch, owners, queries, shards):
    frames = gaussian(500, queries, owners)
    whole, facts = check(frames, k=[3, 1])
    monkeypatch.setattr(distances, "BLOCK_PAIRS", 1500)
    monkeypatch.setattr(exact, "CANDIDATE_WORDS", 2000)
    monkeypatch.setattr(exact, "LANES_FROM", 0)
    pieces, same_facts = run(frames, k=[3, 1], shards=shards)
    assert same_facts == facts
    for name, table in whole.items():
        pd.testing.assert_frame_equal(pieces[name], table, check_exact=True)
