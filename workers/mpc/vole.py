"""Vector oblivious linear evaluation (VOLE) over GF(2**128), at 16 bytes an entry.

Inputs: the receiver gives a vector of values. The sender has its side session's delta.
Learns: the sender gets a vector of keys, and the receiver keys + values * delta. The sender sees
    the values only under pseudorandom masks, and the receiver nothing of delta.
Follows: the silent VOLE of Boyle et al., "Efficient Two-Round OT Extension and Silent
    Non-Interactive Secure Computation" (2019), semi-honest, as in libOTe's `SilentVoleReceiver`.

The receiver picks sparse noise: a random element at one leaf of each tree. With transfers and the
trees, the two get vectors that differ by noise * delta. A public linear code keeps that relation
and turns the noise into masks that look random (the dual LPN assumption). So the receiver sends
values + masks, and the sender adds delta times that to its vector.

The receiver knows its masks before it hears anything, so all this takes one trip each way.
"""

import secrets

import numpy as np

from fedwarren.workers.mpc import gf128, trees
from fedwarren.workers.mpc.expand_convolve import Code
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import FEWEST_LEAVES, NOISE_WEIGHT
from fedwarren.workers.mpc.prg import Words, random_words
from fedwarren.workers.mpc.tweaked_hash import TweakedHash


class Vole:
    """What both parties know of any number of VOLEs of one length."""

    def __init__(self, session: Session, length: int) -> None:
        self.channel, self.session, self.length = session.channel, session.side, length
        # Twice the length in all, which is libOTe's `scaler`.
        self.leaves = max(2 * -(-length // NOISE_WEIGHT), FEWEST_LEAVES)
        self.code = Code(NOISE_WEIGHT * self.leaves // 2)

    def compress(self, by_leaf: Words) -> Words:
        """The code's image of [leaf, tree, 2], in which the trees are interleaved as in libOTe."""
        return self.code.compress(by_leaf.reshape(-1, 2))[: self.length]


class Receiver:
    """One VOLE, in three steps. Several may be under way if each step takes them in one order."""

    def __init__(self, vole: Vole) -> None:
        """Pick the noise, and send the transfers from which the sender can start its work."""
        self._vole, session, channel = vole, vole.session, vole.channel
        self._positions = np.array([secrets.randbelow(vole.leaves) for _ in range(NOISE_WEIGHT)])
        self._noise = random_words((NOISE_WEIGHT, 2))
        # A transfer for each bit of a noise element adds up to a key + that element * delta.
        by_bit = session.receive_correlated(channel, gf128.coefficients(self._noise))
        self._products = gf128.power_sums(by_bit)
        path_bits = trees.path_bits(self._positions, vole.leaves)
        self._paths = session.receive_correlated(channel, path_bits)

    def send(self, values: Words) -> None:
        """Send the masked values. This waits for nothing."""
        noise = np.zeros((self._vole.leaves, NOISE_WEIGHT, 2), np.uint64)
        noise[self._positions, np.arange(NOISE_WEIGHT)] = self._noise
        self._vole.channel.send("vole/masked", values ^ self._vole.compress(noise))

    def finish(self) -> Words:
        """The sender's keys + values * delta."""
        vole, session, channel = self._vole, self._vole.session, self._vole.channel
        leaves = session.receiver_trees.receive(channel, self._positions, self._paths, vole.leaves)
        pads, sums = _hash(session.receiver_hash, leaves)
        sums ^= channel.receive("vole/sums", np.uint64, sums.shape)
        # Only the pad at each position differs from the sender's, so the sums differ by as much.
        pads[self._positions, np.arange(NOISE_WEIGHT)] ^= sums ^ self._products
        return vole.compress(pads)


def send(vole: Vole) -> Words:
    """The sender's side of one VOLE: its keys."""
    session, channel = vole.session, vole.channel
    noise_keys = gf128.power_sums(session.send_correlated(channel, NOISE_WEIGHT * gf128.BITS))
    paths = session.send_correlated(channel, NOISE_WEIGHT, trees.depth_for(vole.leaves))
    leaves = session.sender_trees.send(channel, session.delta, paths, vole.leaves)
    pads, sums = _hash(session.sender_hash, leaves)
    channel.send("vole/sums", sums ^ noise_keys)
    keys = vole.compress(pads)
    keys ^= gf128.multiplier(session.delta)(channel.receive("vole/masked", np.uint64, keys.shape))
    return keys


def _hash(hasher: TweakedHash, leaves: Words) -> tuple[Words, Words]:
    """A pad for each leaf, which hides the leaf that differs by delta, and each tree's sum."""
    pads = hasher.stretch(1, leaves).reshape(leaves.shape)
    return pads, np.bitwise_xor.reduce(pads, axis=0)
