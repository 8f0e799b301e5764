import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given
from hypothesis import strategies as st
from nacl import bindings as sodium

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.mpc import fetch, permutation
from fedwarren.workers.mpc.base_ot import exchange_base_ots
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.lanes import run_lanes
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import OTS_PER_MESSAGE
from fedwarren.workers.mpc.prg import Prg
from fedwarren.workers.mpc.silent import OTS_PER_ROUND, SEED_OTS, Stock, Transfers
from fedwarren.workers.mpc.transpose import transpose_bits
from fedwarren.workers.mpc.trees import Trees, path_bits
from fedwarren.workers.mpc.tweaked_hash import TweakedHash
from tests.support.messages import arrays_sent
from tests.support.parties import run_pair, run_parties


def aes(key, block):
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(block)


def permute(key, words):
    plain = Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(words.tobytes())
    return np.frombuffer(plain, np.uint64)


def test_a_stream_is_aes_of_a_counter_that_never_restarts():
    stream, first, second = Prg(b"k" * 16), np.empty(3, np.uint64), np.empty(5, np.uint64)
    stream.fill(first)
    stream.fill(second)
    expected = b"".join(aes(b"k" * 16, counter.to_bytes(16, "big")) for counter in range(4))
    assert first.tobytes() + second.tobytes() == expected


def test_the_hash_is_tmmo_under_the_next_key_of_a_stream():
    hasher, secrets = TweakedHash(b"p" * 16), np.arange(8, dtype=np.uint64).reshape(4, 2)
    hasher.stretch(1, secrets)

    pads = hasher.stretch(1, secrets)[0, 0]

    key = aes(b"p" * 16, (1).to_bytes(16, "big"))
    permuted = permute(key, secrets[3])
    tweaked = permuted ^ np.array([3, 0], np.uint64)
    assert np.array_equal(pads[3], permute(key, tweaked) ^ permuted)


@pytest.mark.parametrize(("count", "blocks"), [(4, 5), (20_000, 1), (3000, 7), (3, 9000)])
def test_no_two_blocks_share_a_key_and_tweak_and_either_side_hashes_alike(count, blocks):
    sender, receiver = TweakedHash(b"p" * 16), TweakedHash(b"p" * 16)
    same = np.ones((count, 2), np.uint64)
    secrets = np.random.default_rng(0).integers(2**64, size=(count, 2), dtype=np.uint64)
    assert np.array_equal(
        sender.stretch(blocks, same, secrets)[1], receiver.stretch(blocks, secrets)[0]
    )
    pads = np.stack([sender.stretch(blocks, same) for _ in range(2)])
    assert len(np.unique(pads.view("V16"))) == 2 * count * blocks


@pytest.mark.parametrize(("size", "count"), [(2, 3), (3, 9), (8, 20), (13, 9000), (600, 40)])
def test_trees_follow_half_tree_and_differ_by_delta_at_each_position_alone(size, count):
    rng = np.random.default_rng(size)
    positions, delta = np.arange(count) * 31 % size, rng.integers(2**64, size=2, dtype=np.uint64)
    paths = path_bits(positions, size)
    sent = rng.integers(2**64, size=(*paths.shape, 2), dtype=np.uint64)

    def play(channel):
        if channel.is_first:
            return Trees(b"p" * 16).send(channel, delta, sent, size)
        return Trees(b"p" * 16).receive(channel, positions, sent ^ paths[..., None] * delta, size)

    leaves, punctured = run_pair(play)
    is_position = np.arange(size)[:, None] == positions
    assert np.array_equal(leaves ^ punctured, is_position[..., None] * delta)
    nodes, keys_a_level = [sent[0, 0] ^ delta, sent[0, 0]], -(-count // 8192)
    for level in range(paths.shape[1] - 1):
        key = aes(b"p" * 16, (level * keys_a_level).to_bytes(16, "big"))
        for parent, node in enumerate(nodes[: size - len(nodes)]):
            mixed = np.array([node[0] ^ node[1], node[0]])
            nodes[parent] = permute(key, mixed) ^ mixed
            nodes.append(node ^ nodes[parent])
    assert np.array_equal(leaves[:, 0], nodes)


def test_silent_ots_are_correlated_across_rounds_and_beyond_the_stock_and_hide_the_choices():
    # Within a round, over its end, after a refill, and past the stock's end.
    steps, received = [(400_000, 70), (0, 700_000), (300_000, 300_001), (0, 620_000)], {}

    def choices(channel, count):
        return np.arange(count) % 3 == 0 if channel.is_first else np.zeros(count, bool)

    def play(channel):
        session, blocks = Session(channel), []
        for reserved, count in steps:
            session.reserve(reserved)
            own = choices(channel, count)
            blocks.append((own, session.receive_correlated(own), session.send_correlated(count)))
        return session.delta, *map(np.concatenate, zip(*blocks, strict=True))

    results = run_pair(play, received)
    for (delta, _, _, sent), (_, own, chosen, _) in (results, results[::-1]):
        assert np.array_equal(chosen, sent ^ own[:, None] * delta)
        assert np.diff(np.sort(sent[:, 0])).all()
    flips = np.unpackbits(np.concatenate(arrays_sent(received["a", "b"], "ot/choices")))
    assert 0 <= len(flips) - 2 * OTS_PER_ROUND < 100
    assert abs(flips.mean() - 0.5) < 0.005
    assert sum(map(len, received["a", "b"])) < 1_000_000


def test_a_round_adds_ten_public_terms_to_one_error_in_each_tree_and_seeds_the_next():
    bits = np.random.default_rng(0).random(SEED_OTS) < 0.5
    seed = Transfers(np.zeros((SEED_OTS, 2), np.uint64), bits)

    def play(channel):
        stock, rounds = Stock(seed, Trees(b"p" * 16), b"c" * 16), []
        for _ in range(2):
            if channel.is_first:
                stock.send_round(channel, np.zeros(2, np.uint64))
            else:
                stock.receive_round(channel)
            rounds.append(stock.take(10**7).bits)
        return rounds

    code, terms = Prg(b"c" * 16), np.empty((1024 * 850, 10), np.uint16)
    for taken in run_pair(play)[1]:
        code.fill(terms)
        outputs = np.bitwise_xor.reduce(bits[terms], axis=1).reshape(1024, 850)
        for tree, path in enumerate(bits[2**16 :].reshape(850, 10)):
            outputs[sum(int(bit) << level for level, bit in enumerate(path)), tree] ^= True
        bits, expected = np.split(outputs.ravel(), [2**16 + 8500])
        assert np.array_equal(taken, expected)


def test_no_aes_key_hashes_many_blocks_in_any_lane_or_direction(monkeypatch):
    uses = []

    class Counting:
        def __init__(self, algorithm, mode):
            self.inner, self.use = Cipher(algorithm, mode).decryptor(), [algorithm.key, 0]
            uses.append(self.use)

        def decryptor(self):
            return self

        def update_into(self, source, target):
            self.use[1] += len(source) // 16 - 1
            return self.inner.update_into(source, target)

    def transfer_and_fetch(parties):
        [channel] = parties.channels.values()
        session, fields, layout = Session(channel), Fields([40]), fetch.Layout(8000, 300)
        session.receive_random(np.zeros(30_000, bool), 32)
        session.send_random(30_000, 32)
        asked = fetch.request(session, layout, np.full((2, 300), -1))
        fetch.respond(session, layout, np.zeros((2, 8000, 1), np.uint64), fields)
        fetch.collect(session, layout, asked, fields)

    monkeypatch.setattr(permutation, "Cipher", Counting)
    run_parties("ab", lambda parties: run_lanes(parties, [transfer_and_fetch] * 2))

    # A hash is at most two blocks of AES, and an OT's sender hashes both of its secrets.
    assert 8192 <= max(blocks for _, blocks in uses) <= 4 * 8192
    assert set(Counter(key for key, _ in uses).values()) == {2}  # once at each end


@given(st.sampled_from([64, 128, 512]), st.integers(1, 70), st.integers(0, 99))
def test_transposing_bits_matches_numpy(rows, words, seed):
    matrix = np.random.default_rng(seed).integers(0, 2**64, (rows, words), np.uint64)

    def bits(array):
        return np.unpackbits(array.view(np.uint8), axis=1, bitorder="little")

    assert np.array_equal(bits(transpose_bits(matrix)), bits(matrix).T)


def test_base_ots_give_the_chosen_key_and_all_keys_differ():
    choices = np.random.default_rng(0).random((2, 20)) < 0.5
    results = run_pair(lambda channel: exchange_base_ots(channel, choices[1 - channel.is_first]))
    for receiver in (0, 1):
        pairs, chosen = results[1 - receiver][0], results[receiver][1]
        assert np.array_equal(chosen, pairs[np.arange(20), choices[receiver].astype(int)])
    assert len(np.unique(np.stack([r[0] for r in results]).reshape(-1, 16), axis=0)) == 80


GOOD = sodium.crypto_scalarmult_ed25519_base_noclamp(bytes([9] * 32))
ORDER_2, ORDER_4 = (2**255 - 20).to_bytes(32, "little"), bytes(32)
BAD_POINTS = {
    "identity": (1).to_bytes(32, "little"),
    "off the curve": (2).to_bytes(32, "little"),
    "order 4": ORDER_4,
    "twice the order": sodium.crypto_core_ed25519_add(GOOD, ORDER_2),
    "four times the order": sodium.crypto_core_ed25519_add(GOOD, ORDER_4),
}


@pytest.mark.parametrize("step", ["offer", "answers"])
@pytest.mark.parametrize("kind", BAD_POINTS)
def test_a_point_outside_the_group_is_refused_before_it_is_answered(kind, step):
    bad, received = BAD_POINTS[kind], {}

    def play(channel):
        if channel.is_first:
            return exchange_base_ots(channel, np.ones(1, bool))
        for tag, point in ("offer", bad if step == "offer" else GOOD), ("answers", bad):
            channel.exchange(f"base-ot/{tag}", np.frombuffer(point, np.uint8)[None])

    with pytest.raises(FedwarrenError) as caught:
        run_pair(play, received)
    assert (caught.value.reason.code, caught.value.party) == ("bad-message", "b")
    assert len(received["b", "a"]) == (1 if step == "offer" else 2)


def test_no_pynacl_that_passes_points_of_twice_the_order_can_be_installed():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [lowest] = [each.split(">=")[1] for each in project["dependencies"] if "pynacl" in each]
    assert tuple(map(int, lowest.split("."))) >= (1, 6, 2)


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1, 63, 64, 65, OTS_PER_MESSAGE + 9]), st.integers(1, 50)),
        max_size=3,
    )
)
def test_extended_ots_give_the_chosen_pad_in_both_directions(batches):
    choices = [np.random.default_rng(size).random((2, count)) < 0.5 for count, size in batches]

    def play(channel):
        session = Session(channel)
        return [
            (
                session.receive_random(own[1 - channel.is_first], size),
                session.send_random(count, size),
            )
            for own, (count, size) in zip(choices, batches, strict=True)
        ]

    results = run_pair(play)
    for batch, own in enumerate(choices):
        for receiver in (0, 1):
            zero, one = results[1 - receiver][batch][1]
            expected = np.where(own[receiver][:, None], one, zero)
            assert np.array_equal(results[receiver][batch][0], expected)


def test_pads_are_unrelated_and_the_sender_cannot_read_constant_choices():
    received = {}

    def play(channel):
        session = Session(channel)
        if channel.is_first:
            return [session.send_random(4096, 16) for _ in range(2)]
        return [session.receive_random(np.zeros(4096, bool), 16) for _ in range(2)]

    pads = np.array(run_pair(play, received)[0])
    differences = pads[:, 0] ^ pads[:, 1]
    everything = np.concatenate([pads.reshape(-1, 16), differences.reshape(-1, 16)])
    assert len(np.unique(everything, axis=0)) == len(everything)
    first, second = (each.view(np.uint8) for each in arrays_sent(received["a", "b"], "ot/extend"))
    for seen in (first, second, first ^ second):
        assert abs(np.unpackbits(seen).mean() - 0.5) < 0.01
