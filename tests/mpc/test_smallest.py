import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.workers.mpc import fetch, ring, shuffle, smallest
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.grouping import group_size
from fedwarren.workers.mpc.network import network, route
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.quickselect import arrange
from fedwarren.workers.mpc.smallest import keep_smallest
from tests.mpc.numbers import joined, split
from tests.support.parties import run_pair

SEEDS = st.integers(0, 2**32)


def use_groups(monkeypatch, size):
    """Wherever a list is long enough. By their cost, a few short lists would never have any."""
    monkeypatch.setattr(smallest, "group_size", lambda _, n, k, *__: size if n > k * size else 1)


def assert_routes(targets):
    places, settings = np.indices(targets.shape)[1].T, iter(route(targets))
    for lower, upper in network(len(places)):
        assert len({*lower, *upper}) == 2 * len(lower)
        crossed, x, y = [next(settings) for _ in lower], places[lower], places[upper]
        places[lower], places[upper] = np.where(crossed, y, x), np.where(crossed, x, y)
    assert np.array_equal(places.T, np.argsort(targets))


@pytest.mark.parametrize("count", range(2, 8))
def test_a_network_makes_every_order(count):
    assert_routes(np.array(list(itertools.permutations(range(count)))))


@given(st.integers(2, 700), SEEDS)
def test_a_large_network_makes_random_orders_with_waksmans_count_of_switches(count, seed):
    assert_routes(np.argsort(np.random.default_rng(seed).random((5, count))))
    switches = sum(len(lower) for lower, _ in network(count))
    assert switches == sum(place.bit_length() for place in range(count))


@pytest.mark.parametrize("still", "ab")
def test_either_partys_permutation_alone_makes_every_order_as_likely(monkeypatch, still):
    monkeypatch.setattr(shuffle, "SWITCHED_WORDS", 4000)
    records = np.tile(np.arange(4, dtype=np.uint64)[:, None], (4801, 1, 1))
    receive_random = Session.receive_random

    def play(channel):
        return shuffle.shuffle(Session.on(channel), records * channel.is_first, Fields([2]))

    def never_crossing(session, choices, size):
        choices &= session.channel.name != still
        return receive_random(session, choices, size)

    monkeypatch.setattr(Session, "receive_random", never_crossing)
    orders = Counter(map(tuple, sum(run_pair(play, resume=True))[..., 0] % 4))
    assert set(orders) == set(itertools.permutations(range(4)))
    assert all(110 < times < 290 for times in orders.values())


@given(st.data(), st.integers(1, 5), st.integers(1, 400), st.sampled_from([0, 300, 10**5]), SEEDS)
def test_quickselect_puts_the_smallest_before_each_cut(data, lists, count, spare, seed):
    cuts = data.draw(st.lists(st.integers(0, count), min_size=1))
    keys = np.argsort(np.random.default_rng(seed).random((lists, count)))
    order = arrange(lambda x, y: keys.flat[x] < keys.flat[y], lists, count, cuts, spare)
    for cut in [*cuts, count]:
        assert (np.sort(np.take_along_axis(keys, order[:, :cut], axis=1)) == np.arange(cut)).all()


@pytest.mark.parametrize("k", [5, 75])
def test_quickselect_takes_under_two_comparisons_an_item(k):
    keys, asked = np.random.default_rng(0).random(20 * 2400), []
    arrange(lambda x, y: asked.append(len(x)) or keys[x] < keys[y], 20, 2400, [k - 1, k], 4000)
    assert sum(asked) < 2 * keys.size and len(asked) < 16


@pytest.mark.parametrize("in_groups", [False, True])
@given(st.integers(1, 6), st.integers(0, 200), st.sampled_from([4, 57, 64, 90]), SEEDS)
def test_the_smallest_records_come_out_with_their_riders(
    monkeypatch, in_groups, k, spare, bits, seed
):
    if in_groups:
        use_groups(monkeypatch, 4 << seed % 4)
    rng, count, lists = np.random.default_rng(seed), k + spare, 1 + seed % 3
    keys = [
        [int.from_bytes(rng.bytes(12)) % ((1 << bits - 1) - 1) for _ in range(count)]
        for _ in range(lists)
    ]
    numbers = [number for own in keys for key in own for number in (key, -3 * key, key + 1)]
    shares = [side.reshape(lists, count, 3, 2) for side in split(numbers, 2, rng)]

    def play(channel):
        own = shares[channel.is_first]
        return keep_smallest(Session.on(channel), own, k, bits, [97, 1], cuts=range(k))

    kept, expected = run_pair(play, resume=True), [key for own in keys for key in sorted(own)[:k]]
    found = [joined([side[:, :, i] for side in kept], n) for i, n in enumerate([bits, 97, 1])]
    assert found == [expected, [-3 * x % 2**97 for x in expected], [~x & 1 for x in expected]]


@pytest.mark.parametrize("keys", [(7, 7, 7), (1, 2, 3), (5, 5, 0)])
def test_the_opened_order_is_uniform_whatever_the_keys_and_their_ties(monkeypatch, keys):
    records, orders = np.tile(np.array(keys, np.uint64)[:, None, None], (1200, 1, 1, 1)), []
    monkeypatch.setattr(smallest, "arrange", lambda *x: orders.append(arrange(*x)) or orders[-1])

    def play(channel):
        own = records * channel.is_first
        return keep_smallest(Session.on(channel), own, 3, 8, cuts=[1, 2])

    assert (ring.truncate(sum(run_pair(play, resume=True)), 8)[:, :, 0, 0] == sorted(keys)).all()
    seen = Counter(map(tuple, orders[0]))
    assert len(seen) == 6 and all(115 < times < 285 for times in seen.values())


def test_the_rows_that_a_party_fetches_are_uniform_wherever_the_smallest_lie(monkeypatch):
    use_groups(monkeypatch, 2)
    records, asked = np.tile(np.arange(6, dtype=np.uint64)[:, None, None], (1200, 1, 1, 1)), []
    request = fetch.request
    monkeypatch.setattr(fetch, "request", lambda *x: asked.append(x[2]) or request(*x))
    run_pair(lambda c: keep_smallest(Session.on(c), records * c.is_first, 2, 8), resume=True)
    for rows in asked:
        seen = Counter(map(tuple, rows))
        assert len(seen) == 6 and all(115 < times < 285 for times in seen.values())
    assert (asked[0] != asked[1]).mean() > 0.5


def test_one_list_is_shuffled_whole_many_are_cut_into_groups_and_short_ones_knocked_out():
    assert group_size(1, 2500, 5, 56, 57) == 1
    assert 1 < group_size(300, 2500, 75, 56, 57) < group_size(300, 2500, 5, 56, 57) < 2500
    assert group_size(180, 5, 1, 65, 65) == 5
