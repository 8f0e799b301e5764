import hashlib

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from fedwarren.workers.mpc import okvs, oprf
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import OPRF_DOMAIN
from fedwarren.workers.mpc.vole import Vole
from tests.support.gf128 import numbers, product, words
from tests.support.parties import run_pair


def run(inputs):
    def play(channel):
        shape = Vole(Session.on(channel), okvs.table_size(len(inputs)))
        return oprf.Receiver(shape, inputs).values() if channel.is_first else oprf.Sender(shape)

    return run_pair(play, resume=True)


@pytest.mark.parametrize("count", [1, 65, 9000])
def test_the_receiver_gets_the_function_at_its_own_inputs(count):
    inputs = words(count, count, 4)

    values, sender = run(inputs)

    assert (sender.evaluate(inputs) == values).all()
    for flipped in np.eye(4, dtype=np.uint64):
        assert (sender.evaluate(inputs ^ flipped) != values).all()


def test_the_function_is_the_papers():
    _, sender = run(words(0, 10, 4))
    inputs, [delta] = words(1, 5, 4), numbers(sender._times_delta(np.array([[1, 0]], np.uint64)))
    encrypt = Cipher(algorithms.AES128(oprf.STORED_HASH_KEY), modes.ECB()).encryptor().update

    decoded = numbers(okvs.decode(sender._keys, inputs))

    for digest, key, value in zip(inputs, decoded, sender.evaluate(inputs).T, strict=True):
        stored = int.from_bytes(encrypt(digest[:2].tobytes()), "little") ^ numbers(digest)[0]
        block = digest.tobytes() + (key ^ product(stored, delta)).to_bytes(32, "little")
        assert value.tobytes() == hashlib.blake2s(block, person=OPRF_DOMAIN).digest()[:16]


def test_every_run_has_a_new_function():
    inputs = words(0, 100, 4)
    assert (run(inputs)[0] != run(inputs)[0]).all()
