import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.workers.mpc import compare, ring
from fedwarren.workers.mpc.compare import is_negative, less_than
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.gates import and_bits, open_bits, select
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.sharing import masked_sum, share_to_pair
from tests.mpc.numbers import joined, split, to_numbers, to_words
from tests.support.parties import run_pair, run_parties

WIDTHS = st.sampled_from([2, 4, 5, 13, 57, 64, 65, 128, 150])
SEEDS = st.integers(0, 2**32)
CIRCUITS = compare._circuits


def awkward(bits):
    """Numbers that make long carries and long equal prefixes."""
    edges = st.builds(
        lambda p, d: ((1 << p) + d) % (1 << bits), st.integers(0, bits), st.integers(-2, 1)
    )
    return edges | st.integers(0, (1 << bits) - 1)


@given(st.data(), st.integers(1, 4), st.integers(-200, 200))
def test_wide_arithmetic_matches_python(data, words, places):
    modulus = 1 << 64 * words
    pairs = data.draw(st.lists(st.tuples(awkward(64 * words), awkward(64 * words)), min_size=20))
    x, y = (to_words(side, words) for side in zip(*pairs, strict=True))
    assert to_numbers(ring.add(x, y)) == [(a + b) % modulus for a, b in pairs]
    assert to_numbers(ring.subtract(x, y)) == [(a - b) % modulus for a, b in pairs]
    shifted = [((a << 200 + places) >> 200) % (1 << 192) for a, _ in pairs]
    assert to_numbers(ring.shift_left(x, places, 3)) == shifted
    floats = np.array([float(a // 2) for a, _ in pairs])
    assert to_numbers(ring.from_floats(floats, words)) == [int(f) for f in floats]
    assert np.array_equal(ring.to_floats(ring.from_floats(floats, words)), floats)


@given(st.data(), WIDTHS | st.integers(1, 260))
def test_less_than_matches_python_with_ties_by_any_circuit(monkeypatch, data, bits):
    circuit = data.draw(st.sampled_from(CIRCUITS(bits)))
    monkeypatch.setattr(compare, "_circuits", lambda _: [circuit])
    numbers = data.draw(st.lists(awkward(bits), max_size=8))
    pairs = [(a, b) for a in numbers for b in numbers]
    own = [to_words([pair[side] for pair in pairs], ring.words_for(bits)) for side in (1, 0)]
    a, b = run_pair(
        lambda channel: less_than(Session.on(channel), own[channel.is_first], bits), resume=True
    )
    assert (a ^ b).tolist() == [x < y for x, y in pairs]


@given(st.data(), WIDTHS, SEEDS)
def test_is_negative_reads_the_top_bit_of_the_ring(data, bits, seed):
    numbers = data.draw(st.lists(awkward(bits), min_size=1))
    shares = split(numbers, ring.words_for(bits), np.random.default_rng(seed))
    a, b = run_pair(
        lambda channel: is_negative(Session.on(channel), shares[channel.is_first], bits),
        resume=True,
    )
    assert (a ^ b).tolist() == [number >> (bits - 1) == 1 for number in numbers]


@pytest.mark.parametrize(("bits", "trips"), [(4, 2), (22, 3), (64, 4), (90, 4)])
def test_a_few_numbers_are_compared_in_few_trips(bits, trips):
    def play(channel):
        session = Session.on(channel)
        before = channel.rounds
        less_than(session, np.zeros((100, 2), np.uint64), bits)
        return channel.rounds - before

    assert run_pair(play, resume=True) == (trips, trips)


def test_many_batches_compare_right_and_each_share_alone_is_a_coin_toss(monkeypatch):
    for circuit in CIRCUITS(64):
        monkeypatch.setattr(circuit, "batch", 3001)
    own = np.zeros((2, 100, 100, 1), np.uint64)
    own[0, :3] = 1
    a, b = run_pair(lambda channel: less_than(Session.on(channel), own[+channel.is_first], 64))
    assert np.array_equal(a ^ b, own[0, ..., 0] == 1)
    assert abs(a.mean() - 0.5) < 0.04


@given(st.integers(0, 70), st.integers(1, 3), st.integers(1, 5), SEEDS)
def test_and_and_select_match_plain_products(count, words, each, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.random((2, 2, count)) < 0.5
    numbers = [int.from_bytes(rng.bytes(8 * words), "little") for _ in range(count * each)]
    shares = split(numbers, words, rng)

    def play(channel):
        session, side = Session.on(channel), +channel.is_first
        both = open_bits(channel, and_bits(session, x[side], y[side]))
        entries = shares[side].reshape(count, each * words)
        return both, select(session, x[side], entries, Fields([64 * words] * each))

    (both, first), (_, second) = run_pair(play, resume=True)
    assert np.array_equal(both, (x[0] ^ x[1]) & (y[0] ^ y[1]))
    keep = np.repeat(x[0] ^ x[1], each).tolist()
    assert joined([first.reshape(-1, words), second.reshape(-1, words)], 64 * words) == [
        n * k for n, k in zip(numbers, keep, strict=True)
    ]


@given(st.integers(2, 5), SEEDS)
def test_sums_are_right_and_no_input_that_they_hide_travels_bare(count, seed):
    names = "abcde"[:count]
    rng = np.random.default_rng(seed)
    values = {name: rng.integers(0, 2**64, (7, 2), np.uint64) for name in names}
    received = {}

    def play(parties):
        own = values[parties.name]
        masked_sum(parties, "earlier", np.zeros_like(own))
        return masked_sum(parties, "sum", own), share_to_pair(parties, "ba", "share", own)

    results = run_parties(names, play, received)
    assert all(np.array_equal(total, sum(values.values())) for total, _ in results.values())
    assert joined([results["a"][1], results["b"][1]], 128) == joined(values.values(), 128)
    assert all(results[name][1] is None for name in names[2:])
    traffic = b"".join(b"".join(messages) for messages in received.values())
    # Either of two parties could subtract its own input from the sum.
    is_bare = any(word.tobytes() in traffic for own in values.values() for word in own.flat)
    assert is_bare == (count == 2)
