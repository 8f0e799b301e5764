import math

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

from fedwarren.workers.mpc import okvs
from tests.support.gf128 import words


def encode(keys, values):
    return okvs.encode(keys, values, okvs.table_size(len(keys)))


@pytest.mark.parametrize("count", [0, 1, 2, 3, 10, 100, 1000, 200_000])
def test_a_table_gives_each_key_its_value_and_other_keys_something_else(count):
    keys, values = words(1, count, 4), words(2, count, 2)

    table = encode(keys, values)

    assert table.shape == (okvs.table_size(count), 2)
    assert np.array_equal(okvs.decode(table, keys), values)
    others = okvs.decode(table, words(3, 1000, 4))
    assert len(np.unique([*others.flat, *values.flat])) == 2 * (1000 + count)


def test_a_value_is_the_xor_of_three_sparse_entries_and_the_dense_ones_that_the_key_names():
    table, keys = words(0, 100, 2), words(1, 20, 4)
    for key, value in zip(keys, okvs.decode(table, keys), strict=True):
        dense = [36 + bit for bit in range(64) if int(key[0]) >> bit & 1]
        named = [*okvs.three_places(key[None], 36)[0], *dense]
        assert np.array_equal(value, np.bitwise_xor.reduce(table[named]))


@pytest.mark.parametrize("crowded", [2, 30])
def test_keys_that_share_all_their_sparse_entries_are_still_encoded(crowded):
    keys, values = words(1, 300, 4), words(2, 300, 2)
    keys[:crowded, 2:] = keys[0, 2:]
    assert np.array_equal(okvs.decode(encode(keys, values), keys), values)


def test_a_table_too_full_to_peel_is_still_solved(monkeypatch):
    monkeypatch.setattr(okvs, "table_size", lambda count: count + okvs.DENSE)
    keys, values = words(1, 300, 4), words(2, 300, 2)
    assert np.array_equal(okvs.decode(encode(keys, values), keys), values)


@pytest.mark.parametrize("count", [2, 5000])
def test_keys_that_fit_no_table_are_refused(count):
    with pytest.raises(okvs.Unencodable):
        encode(words(1, 1, 4).repeat(count, axis=0), words(2, count, 2))


@pytest.mark.parametrize("crowded", [1, 20])
def test_no_entry_is_left_unrandom_or_repeats_in_another_table(crowded):
    keys = words(1, 500, 4)
    keys[:crowded, 2:] = keys[0, 2:]

    tables = np.stack([encode(keys, words(seed, 500, 2)) for seed in range(20)])

    assert len(np.unique(tables)) == tables.size
    ones = np.unpackbits(tables.view(np.uint8), axis=2).mean(axis=(0, 2))
    assert abs(ones - 0.5).max() < 0.07


@pytest.mark.parametrize("count", [*range(1, 20), 50, 100, 1000, 4096, 10**5, 10**6])
def test_the_equations_are_dependent_with_probability_under_two_to_the_minus_40(count):
    # The expected number of sets of equations whose sparse parts cancel, by Fourier's formula.
    # The dense parts of each then cancel with probability 2**-DENSE.
    size = okvs.table_size(count) - okvs.DENSE
    inside = np.arange(size + 1.0)
    outside = size - inside
    odd = inside * (3 * outside * (outside - 1) + (inside - 1) * (inside - 2))
    even = 1 - odd / (size * (size - 1) * (size - 2))
    ways = gammaln(size + 1) - gammaln(inside + 1) - gammaln(outside + 1)
    terms = ways[even > 0] + count * np.log(2 * even[even > 0])
    assert logsumexp(terms) / math.log(2) - size - okvs.DENSE < -60
