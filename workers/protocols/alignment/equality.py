"""Finding out cheaply that all parties hold the very same ids."""

import hashlib

import numpy as np
from nacl import bindings as sodium

from jobs.errors import FedwarrenError
from jobs.reasons.transport import BAD_MESSAGE
from workers.mpc.base_ot import random_scalar
from workers.mpc.channel import Channel, Parties
from workers.mpc.prg import Words

_DOMAIN = b"fedwarren1/equal"


def all_sets_equal(parties: Parties, digests: Words, leader: str) -> bool:
    """Whether every party has the same set of digests, in three trips.

    Inputs: each party gives the salted 256-bit digests of its ids, in any order.
    Learns: the leader learns which parties' sets equal its own, and the others only whether all
        do. Both follow from what the alignment would tell them anyway.
    Follows: the Diffie-Hellman matching of Huberman, Franklin and Hogg, "Enhancing Privacy and
        Trust in Electronic Communities" (1999), on one item: the XOR of a set's digests.
    """
    point = _hash_to_group(b"".join(np.bitwise_xor.reduce(word).tobytes() for word in digests.T))
    secrets = {peer: random_scalar() for peer in parties.channels}
    if parties.name != leader:
        channel = parties.channels[leader]
        _send(channel, "equal/once", _blind(secrets[leader], point))
        _send(channel, "equal/twice", _blind(secrets[leader], _receive(channel, "equal/once")))
        return channel.receive_value("equal/verdict", bool)

    for peer, channel in parties.channels.items():
        _send(channel, "equal/once", _blind(secrets[peer], point))
    matches = [
        _blind(secrets[peer], _receive(channel, "equal/once")) == _receive(channel, "equal/twice")
        for peer, channel in parties.channels.items()
    ]
    for channel in parties.channels.values():
        channel.send_value("equal/verdict", all(matches))
    return all(matches)


def _hash_to_group(value: bytes) -> bytes:
    # One Elligator map reaches only half of the group; the sum of two is uniform.
    wide = hashlib.blake2b(value, person=_DOMAIN).digest()
    halves = [sodium.crypto_core_ed25519_from_uniform(half) for half in (wide[:32], wide[32:])]
    return sodium.crypto_core_ed25519_add(*halves)


def _blind(secret: bytes, point: bytes) -> bytes:
    return sodium.crypto_scalarmult_ed25519_noclamp(secret, point)


def _send(channel: Channel, tag: str, point: bytes) -> None:
    channel.send(tag, np.frombuffer(point, np.uint8))


def _receive(channel: Channel, tag: str) -> bytes:
    point = channel.receive(tag, np.uint8, (sodium.crypto_core_ed25519_BYTES,)).tobytes()
    if not sodium.crypto_core_ed25519_is_valid_point(point):
        raise FedwarrenError(BAD_MESSAGE, party=channel.peer)
    return point
