"""Finding out whether two parties hold the same secret, without showing it if they don't."""

import hashlib
import hmac

import numpy as np
from nacl import bindings as sodium

from workers.mpc.base_ot import checked_point, random_scalar
from workers.mpc.channel import Channel

_DOMAIN = b"fedwarren1/equal"


def both_hold(channel: Channel, value: bytes) -> bool:
    """Whether the peer has this value too, in two trips.

    Inputs: each gives a value.
    Learns: both learn whether the two are equal. A peer that deviates gets one guess at the value:
        it can't pass without it, and sees nothing against which to try more guesses.
    Follows: Jablon, "Strong Password-Only Authenticated Key Exchange" (1996): Diffie-Hellman from
        a point that the value picks, and then each confirms the key.
    """
    secret, multiply = random_scalar(), sodium.crypto_scalarmult_ed25519_noclamp
    own = multiply(secret, _hash_to_group(value))
    theirs = checked_point(channel, _exchange(channel, "equal/point", own))
    key = multiply(secret, theirs)

    def confirmation(by_first: bool, points: bytes) -> bytes:
        # It names its sender, so sending a party's own messages back proves nothing.
        said = bytes([by_first]) + points
        return hashlib.blake2b(said, digest_size=32, key=key, person=_DOMAIN).digest()

    heard = _exchange(channel, "equal/confirm", confirmation(channel.is_first, own + theirs))
    return hmac.compare_digest(heard, confirmation(not channel.is_first, theirs + own))


def _hash_to_group(value: bytes) -> bytes:
    # One Elligator map reaches only half of the group; the sum of two is uniform.
    wide = hashlib.blake2b(value, person=_DOMAIN).digest()
    halves = [sodium.crypto_core_ed25519_from_uniform(half) for half in (wide[:32], wide[32:])]
    return sodium.crypto_core_ed25519_add(*halves)


def _exchange(channel: Channel, tag: str, message: bytes) -> bytes:
    return channel.exchange(tag, np.frombuffer(message, np.uint8)).tobytes()
