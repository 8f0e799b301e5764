import math

import numpy as np
import pytest

from fedwarren.workers.mpc import gf128, vole
from fedwarren.workers.mpc.expand_convolve import Code
from fedwarren.workers.mpc.ot import Session
from tests.support.gf128 import numbers, product, words
from tests.support.messages import arrays_sent
from tests.support.parties import run_pair


def run(batches, received=None):
    """All the receiver's messages go before it reads any."""

    def play(channel):
        shape = vole.Vole(Session.on(channel), len(batches[0]))
        if not channel.is_first:
            return [vole.send(shape) for _ in batches], shape.session.delta
        receivers = []
        for values in batches:
            receivers.append(vole.Receiver(shape))
            receivers[-1].send(values)
        return [receiver.finish() for receiver in receivers]

    return run_pair(play, received, resume=received is None)


def binary_rank(vectors):
    basis = {}
    for vector in vectors:
        while vector.bit_length() in basis:
            vector ^= basis[vector.bit_length()]
        if vector:
            basis[vector.bit_length()] = vector
    return len(basis)


def test_products_are_those_of_polynomials():
    elements = np.concatenate([words(0, 20, 2), np.array([[0, 0], [2**64 - 1] * 2], np.uint64)])
    for factor in elements:
        expected = [product(each, *numbers(factor)) for each in numbers(elements)]
        assert numbers(gf128.multiplier(factor)(elements)) == expected


@pytest.mark.parametrize("size", [60, 301])
def test_the_code_is_libotes_in_which_each_entry_is_added_to_those_after_it(size):
    code, vector = Code(size), words(size, 2 * size, 2)
    first, second = numbers(vector[:size]), numbers(vector[size:])
    for taps in code.taps.tolist():
        for entry in range(size):
            for ahead in range(1, 25):
                if taps[entry + ahead] >> 24 - ahead & 1:
                    second[(entry + ahead) % size] ^= second[entry]
            last = (entry + 25) % size
            second[last] = product(second[last] ^ second[entry], 4234123421)
    for row, picks in enumerate(code.picks.tolist()):
        for pick in picks:
            first[row] ^= second[pick]

    assert numbers(code.compress(vector)) == first


def test_the_code_picks_once_in_each_quarter_and_three_times_anywhere():
    code = Code(4000)
    assert (code.picks[:, :4] // 1000 == np.arange(4)).all()
    for anywhere in code.picks.T[4:]:
        assert abs(np.bincount(anywhere // 1000) - [1000] * 4).max() < 120
    taps = np.unpackbits(code.taps.view(np.uint8)).reshape(-1, 32)[:, :24]
    assert abs(taps.mean(axis=0) - 0.5).max() < 0.03


def test_the_code_spreads_one_noisy_element_over_all_bit_positions():
    vector = np.zeros((10_000, 2), np.uint64)
    vector[7000, 0] = 1
    assert binary_rank(numbers(Code(5000).compress(vector))) == 128


@pytest.mark.parametrize("length", [1, 4992, 4993, 20_000])
def test_the_receiver_gets_the_senders_keys_plus_its_values_times_delta(length):
    batches = [words(seed, length, 2) for seed in range(3)]

    results, (keys, delta) = run(batches)

    for values, result, own in zip(batches, results, keys, strict=True):
        assert np.array_equal(result ^ own, gf128.multiplier(delta)(values))
    assert len(np.unique(keys)) == 6 * length


def test_each_direction_has_a_delta_apart_from_the_sessions_and_waits_for_nothing_more():
    values = words(0, 10, 2)

    def play(channel):
        session = Session(channel)
        shape = vole.Vole(session, len(values))
        receiver = vole.Receiver(shape)
        receiver.send(values)
        rounds = channel.rounds
        return vole.send(shape), receiver.finish(), shape.session.delta, session.delta, rounds

    ends = run_pair(play)

    for (keys, _, delta, _, rounds), (_, result, *_) in (ends, ends[::-1]):
        assert np.array_equal(result ^ keys, gf128.multiplier(delta)(values))
        assert rounds == 3
    assert len(np.unique([deltas for _, _, *deltas, _ in ends])) == 8


def test_equal_values_give_messages_that_look_random_and_never_repeat():
    received = {}

    run([np.zeros((6000, 2), np.uint64)] * 2, received)

    masked = np.concatenate(arrays_sent(received["b", "a"], "vole/masked"))
    assert len(np.unique(masked)) == masked.size == 24_000
    ones = np.unpackbits(masked.view(np.uint8), axis=1).mean(axis=0)
    assert abs(ones - 0.5).max() < 0.03


def test_the_noise_takes_every_position_and_is_heavy_enough():
    def play(channel):
        shape = vole.Vole(Session.on(channel), 5000)
        if not channel.is_first:
            return [vole.send(shape) for _ in range(5)]
        positions = []
        for _ in range(5):
            receiver = vole.Receiver(shape)
            receiver.send(words(0, 5000, 2))
            receiver.finish()
            positions += receiver._positions.tolist()
        return positions

    positions, _ = run_pair(play, resume=True)

    assert set(positions) == set(range(34))
    assert len(positions) / 5 * math.log2(1 - 1 / 4) <= -128
