import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given
from hypothesis import strategies as st

from jobs.errors import FedwarrenError
from tests.support.parties import run_pair
from workers.mpc.base_ot import exchange_base_ots
from workers.mpc.ot import CHUNK, Session
from workers.mpc.prg import Prg
from workers.mpc.transpose import transpose_bits
from workers.mpc.tweaked_hash import TweakedHash


def aes(key, block):
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(block)


def test_a_stream_is_aes_of_a_counter_that_never_restarts():
    stream, first, second = Prg(b"k" * 16), np.empty(3, np.uint64), np.empty(5, np.uint64)
    stream.fill(first)
    stream.fill(second)
    expected = b"".join(aes(b"k" * 16, counter.to_bytes(16, "big")) for counter in range(4))
    assert first.tobytes() + second.tobytes() == expected


def test_the_hash_is_tmmo_and_no_two_blocks_share_a_tweak():
    key, hasher = b"p" * 16, TweakedHash(b"p" * 16)
    keys, positions = np.ones((4, 2), np.uint64), np.arange(4, dtype=np.uint64)
    batches = [hasher.fresh_tweaks(positions) for _ in range(3)]
    pads = np.stack([hasher.stretch(keys, tweaks, 5) for tweaks in batches])
    assert len(np.unique(pads.reshape(-1, 2), axis=0)) == 3 * 5 * 4

    permuted = np.frombuffer(aes(key, keys[0].tobytes()), np.uint64)
    expected = np.frombuffer(aes(key, (permuted ^ batches[1][2]).tobytes()), np.uint64) ^ permuted
    assert np.array_equal(pads[1, 0, 2], expected)
    assert np.array_equal(hasher.block(keys, batches[2], positions), pads[2, positions, positions])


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


def test_a_point_outside_the_group_is_refused():
    def play(channel):
        if channel.is_first:
            return exchange_base_ots(channel, np.ones(2, bool))
        channel.exchange("base-ot/offer", np.zeros((1, 32), np.uint8))
        channel.exchange("base-ot/answers", np.zeros((2, 32), np.uint8))

    with pytest.raises(FedwarrenError) as caught:
        run_pair(play)
    assert (caught.value.reason.code, caught.value.party) == ("bad-message", "b")


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1, 63, 64, 65, CHUNK + 9]), st.integers(1, 50)), max_size=3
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
    first, second = (np.frombuffer(m[-4096 * 4 :], np.uint8) for m in received["a", "b"][-2:])
    for seen in (first, second, first ^ second):
        assert abs(np.unpackbits(seen).mean() - 0.5) < 0.01
