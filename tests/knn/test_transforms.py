import math
import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedwarren.workers.protocols.knn import distances
from fedwarren.workers.protocols.knn.transforms import transform
from tests.knn.cases import JOB, gaussian, run
from tests.support.knn_oracle import assert_predictions

PROTOCOLS = ["bin_mean", "rank_weighted", "dispersion_weighted"]
VALUES = st.lists(st.integers(0, 5).map(float) | st.floats(0, 1e12), min_size=1, max_size=60)


def by_the_book(values, protocol, bins):
    ranks = [1 + sum(other < value for other in values) for value in values]
    numbers = [(rank - 1) * bins // len(values) for rank in ranks]
    members = {n: [v for v, own in zip(values, numbers, strict=True) if own == n] for n in numbers}
    means = {number: statistics.mean(own) for number, own in members.items()}
    result = []
    for value, rank, number in zip(values, ranks, numbers, strict=True):
        mean, deviation = means[number], statistics.pstdev(members[number])
        gaps = [abs(other - mean) for n, other in means.items() if n != number]
        if protocol == "rank_weighted":
            result.append(rank * mean)
        elif protocol == "dispersion_weighted" and gaps and deviation:
            result.append(mean + min(gaps) / 2 * math.tanh((value - mean) / deviation))
        else:
            result.append(mean)
    return result


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=150)
@given(VALUES, st.integers(1, 80))
def test_a_transform_keeps_the_order(protocol, values, bins):
    values = np.array(values)
    disguised = transform(values, protocol, bins)
    assert (disguised[:, None] <= disguised)[values[:, None] <= values].all()


@pytest.mark.parametrize("protocol", PROTOCOLS)
@given(st.lists(st.integers(0, 40).map(lambda n: n / 4), min_size=1), st.integers(1, 12))
def test_a_transform_follows_its_formula(protocol, values, bins):
    expected = by_the_book(values, protocol, bins)
    np.testing.assert_allclose(transform(np.array(values), protocol, bins), expected, rtol=1e-12)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("owners", "query"), [("aabb", "train"), ("bc", "query"), ("abcd", "query")]
)
def test_the_label_party_takes_the_smallest_sums(monkeypatch, protocol, owners, query):
    monkeypatch.setattr(distances, "BLOCK_PAIRS", 200)
    frames = gaussian(40, 12, owners, classes=0)
    fields = {"protocol": protocol, "transform_bins": 8, "task": "regress", "query": query}

    def fused(pooled, query):
        parts = [pooled.partial(party, query).astype(float) for party in pooled.train]
        for part in parts:
            part[np.isfinite(part)] = by_the_book(part[np.isfinite(part)].tolist(), protocol, 8)
        return sum(parts)

    assert_predictions(run(frames, **fields)[0]["predictions"], JOB | fields, frames, fused)
