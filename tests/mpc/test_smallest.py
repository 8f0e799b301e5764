import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.workers.mpc import ring, smallest
from fedwarren.workers.mpc.network import network
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.smallest import keep_smallest
from tests.mpc.numbers import joined, split
from tests.support.parties import run_pair


def assert_selects(lists, k):
    values, (layers, winners) = lists.copy(), network(len(lists), k)
    for lower, upper in layers:
        assert len({*lower, *upper}) == 2 * len(lower)
        values[lower], values[upper] = np.sort([values[lower], values[upper]], axis=0)
    assert np.array_equal(values[winners], np.sort(lists, axis=0)[:k])


@pytest.mark.parametrize("count", range(1, 15))
def test_a_network_selects_from_every_list_of_zeros_and_ones(count):
    # By the zero-one principle it then selects from any list.
    for k in range(1, count + 1):
        assert_selects((np.arange(1 << count) >> np.arange(count)[:, None]) & 1, k)


@given(st.integers(1, 130), st.integers(0, 900), st.integers(0, 2**32))
def test_a_large_network_selects_from_random_and_falling_lists(k, spare, seed):
    lists = np.random.default_rng(seed).integers(0, 2 * (k + spare), (k + spare, 100))
    lists[:, 0] = np.sort(lists[:, 0])[::-1]
    assert_selects(lists, k)


@pytest.mark.parametrize("ranked_pairs", [0, 1 << 16])
@given(st.integers(1, 6), st.integers(0, 300), st.sampled_from([4, 57, 90]), st.integers(0, 2**32))
def test_the_smallest_records_come_out_in_order_with_their_riders(
    monkeypatch, ranked_pairs, k, spare, bits, seed
):
    monkeypatch.setattr(smallest, "RANKED_PAIRS", ranked_pairs)
    rng, count, words = np.random.default_rng(seed), k + spare, ring.words_for(bits)
    keys = [
        [int.from_bytes(rng.bytes(12)) % ((1 << bits - 1) - 1) for _ in range(count)] for _ in "ab"
    ]
    numbers = [number for own in keys for key in own for number in (key, 3 * key + 1)]
    shares = [side.reshape(2, count, 2, words) for side in split(numbers, words, rng)]

    kept = run_pair(
        lambda channel: keep_smallest(Session.on(channel), shares[channel.is_first], k, bits),
        resume=True,
    )
    expected = [number for own in keys for key in sorted(own)[:k] for number in (key, 3 * key + 1)]
    assert joined(kept, 64 * words) == expected
