"""The few public-key oblivious transfers from which all others are extended."""

import hashlib
import os

import numpy as np
from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BAD_MESSAGE
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.parameters import BASE_OT_DOMAIN, SEED_BYTES
from fedwarren.workers.mpc.prg import Bits, Bytes


def exchange_base_ots(channel: Channel, choices: Bits) -> tuple[Bytes, Bytes]:
    """Run one batch of random OTs in each direction, with separate secrets, in two trips.

    Inputs: each party gives its choice bits, equally many.
    Learns: as sender, two random keys a transfer, shaped [transfer, 2, 16]; as receiver, the
        chosen one of the peer's two, [transfer, 16]. Neither learns the other's choices or its
        unchosen keys.
    Follows: Chou and Orlandi, "The Simplest Protocol for Oblivious Transfer" (2015), on the
        prime-order group of Ed25519, hashing in the transcript and the index.
    """
    multiply = sodium.crypto_scalarmult_ed25519_noclamp
    secret = random_scalar()
    offer = sodium.crypto_scalarmult_ed25519_base_noclamp(secret)
    [their_offer] = _exchange_points(channel, "base-ot/offer", [offer])
    # An offer with a part outside the group would leave that part in the answers for choice 1.
    checked_point(channel, their_offer)
    try:
        blinds = [random_scalar() for _ in choices]
        answers = []
        for blind, choice in zip(blinds, choices.tolist(), strict=True):
            point = sodium.crypto_scalarmult_ed25519_base_noclamp(blind)
            # Both are computed, so that the time taken says nothing of the choice.
            answers.append((point, sodium.crypto_core_ed25519_add(point, their_offer))[choice])
        their_answers = _exchange_points(channel, "base-ot/answers", answers)

        chosen = [
            _key(index, their_offer, answers[index], multiply(blind, their_offer))
            for index, blind in enumerate(blinds)
        ]
        shift = multiply(secret, offer)
        pairs = []
        for index, answer in enumerate(their_answers):
            point = multiply(secret, answer)
            shifted = sodium.crypto_core_ed25519_sub(point, shift)
            pairs += [_key(index, offer, answer, point), _key(index, offer, answer, shifted)]
    except CryptoError:  # libsodium refuses to multiply an answer outside the group
        raise FedwarrenError(BAD_MESSAGE, party=channel.peer) from None
    return _array(pairs).reshape(-1, 2, SEED_BYTES), _array(chosen)


def checked_point(channel: Channel, point: bytes) -> bytes:
    """Refuse a peer's point unless it is in the prime-order group, and not its identity."""
    # Before PyNaCl 1.6.2 this let some points of twice that order pass (CVE-2025-69277).
    if not sodium.crypto_core_ed25519_is_valid_point(point):
        raise FedwarrenError(BAD_MESSAGE, party=channel.peer)
    return point


def random_scalar() -> bytes:
    return sodium.crypto_core_ed25519_scalar_reduce(os.urandom(64))


def _key(index: int, *points: bytes) -> bytes:
    transcript = b"".join([index.to_bytes(4, "little"), *points])
    return hashlib.blake2b(transcript, digest_size=SEED_BYTES, person=BASE_OT_DOMAIN).digest()


def _array(items: list[bytes]) -> Bytes:
    return np.frombuffer(b"".join(items), np.uint8).reshape(len(items), -1)


def _exchange_points(channel: Channel, tag: str, points: list[bytes]) -> list[bytes]:
    return [point.tobytes() for point in channel.exchange(tag, _array(points))]
