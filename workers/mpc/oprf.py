"""An oblivious pseudorandom function, at about 20 bytes for each of the receiver's inputs.

Inputs: the receiver gives distinct inputs, up to a number that both know.
Learns: the receiver gets a fresh function's value at each, and nothing of its value anywhere else.
    The sender gets the means to evaluate it anywhere, and nothing of the inputs or their number.
Follows: Rindal and Schoppmann, "VOLE-PSI" (2021), semi-honest, with the store of Raghuraman and
    Rindal (2022), as in volePSI's RsOprf.cpp.

The receiver encodes a store P that gives the hash G(x) for each of its inputs x. A VOLE gives the
sender keys K, and the receiver K + P * delta. The function is

    F(x) = H(x, decode(K, x) + G(x) * delta).

Decoding is linear, so at its own inputs the receiver's vector decodes to what H takes. At any other
it is off by (decode(P, x) + G(x)) * delta, which is as hard to guess as delta.

H takes x, as in the paper and in volePSI's malicious mode. Without it, a sender whose delta was 0
could choose keys that tell it the receiver's values. Nothing checks the receiver's transfers, and
one that forges them can learn delta from values that it is shown. So delta serves nothing else.

An input is a row of four words from a freshly salted hash. A value is a column of two words.
"""

import numpy as np

from fedwarren.workers.mpc import gf128, okvs, vole
from fedwarren.workers.mpc.digests import encrypt_digests, hash_pairs
from fedwarren.workers.mpc.parameters import OPRF_DOMAIN, STORED_HASH_KEY
from fedwarren.workers.mpc.prg import Words


class Receiver:
    """Sends all that the sender needs, and waits for nothing until `values`."""

    def __init__(self, shape: vole.Vole, inputs: Words) -> None:
        """The VOLE's length is the store's. This raises `okvs.Unencodable` if that is too short."""
        self._inputs, self._vole = inputs, vole.Receiver(shape)
        self._vole.send(okvs.encode(inputs, _stored_hash(inputs), shape.length))

    def values(self) -> Words:
        return _hash(self._inputs, okvs.decode(self._vole.finish(), self._inputs))


class Sender:
    """The key of one function, set up with the peer's `Receiver`."""

    def __init__(self, shape: vole.Vole) -> None:
        self._keys = vole.send(shape)
        self._times_delta = gf128.multiplier(shape.session.delta)

    def evaluate(self, inputs: Words) -> Words:
        decoded = okvs.decode(self._keys, inputs)
        decoded ^= self._times_delta(_stored_hash(inputs))
        return _hash(inputs, decoded)


def _stored_hash(inputs: Words) -> Words:
    hashes = encrypt_digests(STORED_HASH_KEY, inputs)
    for word in range(2):
        hashes[:, word] ^= inputs[:, word]
    return hashes


def _hash(inputs: Words, decoded: Words) -> Words:
    values = np.empty((2, len(inputs)), np.uint64)
    hash_pairs(inputs, decoded, OPRF_DOMAIN, values)
    return values
