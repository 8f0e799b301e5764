"""Finding out whether two parties hold the same secret, without showing it if they don't."""

import hashlib
import hmac

import msgpack
import numpy as np
from nacl import bindings as sodium

from fedwarren.workers.mpc.base_ot import checked_point, random_scalar
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.parameters import EQUALITY_DOMAIN


def both_hold(channel: Channel, value: bytes) -> bool:
    """Whether the peer has this value too, in two trips.

    Inputs: each gives a value.
    Learns: both learn whether the two are equal. A peer that deviates gets one guess at the value:
        it can't pass without it, and sees nothing against which to try more guesses.
    Follows: Jablon, "Strong Password-Only Authenticated Key Exchange" (1996): Diffie-Hellman from
        a point that the value picks, and then each confirms the key. As in Hao and others,
        "Analysing and Patching SPEKE in ISO/IEC" (2018), that covers both names and both points.
    """
    secret, multiply = random_scalar(), sodium.crypto_scalarmult_ed25519_noclamp
    own = multiply(secret, _hash_to_group(value))
    theirs = checked_point(channel, _exchange(channel, "equal/point", own))
    key = multiply(secret, theirs)

    def confirmation(sender: str, receiver: str, points: bytes) -> bytes:
        # With the names, neither echoing a party nor relaying another's messages proves anything.
        said = msgpack.packb([sender, receiver, points])
        return hashlib.blake2b(said, digest_size=32, key=key, person=EQUALITY_DOMAIN).digest()

    proof = confirmation(channel.name, channel.peer, own + theirs)
    heard = _exchange(channel, "equal/confirm", proof)
    return hmac.compare_digest(heard, confirmation(channel.peer, channel.name, theirs + own))


def _hash_to_group(value: bytes) -> bytes:
    # One Elligator map reaches only half of the group; the sum of two is uniform.
    wide = hashlib.blake2b(value, person=EQUALITY_DOMAIN).digest()
    halves = [sodium.crypto_core_ed25519_from_uniform(half) for half in (wide[:32], wide[32:])]
    return sodium.crypto_core_ed25519_add(*halves)


def _exchange(channel: Channel, tag: str, message: bytes) -> bytes:
    return channel.exchange(tag, np.frombuffer(message, np.uint8)).tobytes()
