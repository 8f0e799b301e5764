import itertools
import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from fedwarren.workers.mpc.digests import piece_numbers, three_places
from fedwarren.workers.protocols.alignment import intersection, pieces, shuffle
from fedwarren.workers.protocols.alignment.lookup import ABSENT, Lookup
from fedwarren.workers.protocols.alignment.text_order import text_order

# Few letters and long shared starts, so that the first eight bytes often tie.
STARTS = st.sampled_from(["", "customer-", "customer-0000000", "éééé"])
TEXTS = st.tuples(STARTS, st.text("\x00aéê\uffff\U00010000", max_size=10)).map("".join)


@settings(max_examples=200)
@given(STARTS, st.lists(TEXTS, unique=True))
def test_texts_sort_by_code_point(prefix, texts):
    texts = [prefix + text for text in texts]
    order = text_order(pa.array(["sliced off", *texts], pa.large_string())[1:])
    assert [texts[row] for row in order] == sorted(texts)


def test_a_lookup_tells_apart_keys_that_share_a_slot_a_head_or_a_tail():
    keys = list(itertools.product([0, 1 << 40, 1 << 63, 5], [0, 1, 1 << 33]))
    stored = keys[::2]

    found = Lookup(*np.array(stored, np.uint64).T.copy()).find(*np.array(keys, np.uint64).T.copy())

    assert list(found) == [stored.index(key) if key in stored else ABSENT for key in keys]


@pytest.mark.parametrize("key_values", [2, 2**64])
def test_every_order_is_equally_likely_even_when_keys_tie(monkeypatch, key_values):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(
        shuffle, "random_words", lambda count: rng.integers(key_values, size=count, dtype=np.uint64)
    )

    seen = Counter(tuple(shuffle.secret_permutation(2)) for _ in range(2000))

    assert set(seen) == {(0, 1), (1, 0)}
    assert 900 < seen[0, 1] < 1100


def test_an_id_gets_three_different_places_and_every_three_are_equally_likely():
    digests = np.random.default_rng(0).integers(2**64, size=(60_000, 4), dtype=np.uint64)

    seen = Counter(map(tuple, three_places(digests, 5).tolist()))

    assert set(seen) == set(itertools.permutations(range(5), 3))
    assert 850 < min(seen.values()) <= max(seen.values()) < 1150


def test_an_ids_piece_says_nothing_of_its_places():
    digests = np.random.default_rng(0).integers(2**64, size=(60_000, 4), dtype=np.uint64)

    seen = Counter(zip(piece_numbers(digests, 5), *three_places(digests, 3).T, strict=True))

    assert len(seen) == 5 * 6
    assert 1850 < min(seen.values()) <= max(seen.values()) < 2150


@pytest.mark.parametrize("ids", [1, 100, 2**17 + 1, 10**6, 10**8])
@pytest.mark.parametrize("count", [1, 2, 8, 763])
def test_no_piece_is_likely_to_overflow(ids, count):
    assert count * binom.sf(pieces.room(ids, count), ids, 1 / count) < 2**-40


@pytest.mark.parametrize(
    "counts",
    [(1, 1), (4096, 4097), (1000, 5 * 10**6), (10**6, 10**6), (2**20, 2**20 + 1), (10**8,) * 2],
)
def test_tags_are_long_enough_that_no_two_ids_match_by_chance(counts):
    tag_bits = 64 + 8 * intersection.tail_type(math.prod(counts)).itemsize
    assert 40 + math.log2(math.prod(counts)) <= tag_bits <= 96
