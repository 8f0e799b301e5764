import numpy as np
import pytest

from fedwarren.workers.mpc import oprf
from tests.support.messages import arrays_sent
from tests.support.parties import run_pair


def random_inputs(count):
    return np.random.default_rng(count).integers(2**64, size=(count, 2), dtype=np.uint64)


def run(inputs, received=None):
    def play(channel):
        if channel.is_first:
            return oprf.receive(channel, inputs)
        return oprf.Sender(channel, len(inputs))

    return run_pair(play, received)


@pytest.mark.parametrize("count", [2, 65, 4096, 4097, 130_000])
def test_the_receiver_gets_each_function_at_its_own_input_and_nowhere_else(count):
    inputs = random_inputs(count)
    own = np.arange(count, dtype=np.int32)[:, None]

    values, sender = run(inputs)

    assert (sender.evaluate(own, inputs)[:, 0] == values).all()
    assert (sender.evaluate(np.roll(own, 1), inputs)[:, 0] != values).all()
    for flipped in ([4, 0], [0, 1], [0, 2**63]):
        assert (sender.evaluate(own, inputs ^ np.array(flipped, np.uint64))[:, 0] != values).all()


def test_one_input_for_every_function_gives_no_repeats_in_messages_or_values():
    inputs = np.zeros((130_000, 2), np.uint64)
    received = {}

    values, _ = run(inputs, received)

    words = np.concatenate(arrays_sent(received["b", "a"], "oprf/extend"), axis=None)
    assert len(np.unique(words)) == len(words) == 8 * len(inputs)
    assert len(np.unique(values)) == values.size


def test_every_run_has_new_functions():
    inputs = random_inputs(100)
    assert (run(inputs)[0] != run(inputs)[0]).all()


def test_codewords_of_near_inputs_differ_in_at_least_128_bits():
    inputs = np.array([[0, 0], *[[1 << bit, 0] for bit in range(2, 64)], [0, 1]], np.uint64)

    words = oprf._Code(np.array([1, 2], np.uint64)).encode(inputs)

    distances = np.bitwise_count(words[:, None] ^ words).sum(axis=2)
    assert distances[np.triu_indices(len(inputs), 1)].min() >= 128
    assert len(np.unique(words)) == words.size
