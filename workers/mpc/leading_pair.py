"""What a job's leader and the first other party by name do for everyone, as the job opens.

With three or more parties, those two are trusted not to collude.
"""

import hashlib
import os

import numpy as np

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.equality import both_hold
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.sharing import share_to_pair

_WORDS = 2


def set_up_transfers(parties: Parties, leader: str) -> None:
    """Spare later steps the trips of the pair's `Session`. It has Inputs, Learns and Follows."""
    second = _followers(parties, leader)[0]
    if parties.name in (leader, second):
        Session.on(parties.channels[second if parties.name == leader else leader])


def is_unanimous(parties: Parties, leader: str, tag: str, word: bytes | None) -> bool:
    """Whether every party gives this word, in two trips, or in four with more than two parties.

    Inputs: each party gives a word, or None to dissent. All name the same leader.
    Learns: everyone gets the answer, so one who dissents learns nothing, and nobody learns who did.
    Follows: the leader's number for each other party, less that party's own, adds up to zero only
        if all are equal. `share_to_pair` shares that sum, and `both_hold` compares the shares.
    """
    second, *others = _followers(parties, leader)
    size, is_leader = 8 * _WORDS, parties.name == leader
    digest = os.urandom(size) if word is None else hashlib.sha256(word).digest()[:size]
    term = int.from_bytes(digest) * (len(parties.channels) if is_leader else -1) % 256**size
    share = share_to_pair(parties, (leader, second), tag, ring.constant(term, _WORDS)[None])
    if share is None:
        return bool(parties.channels[leader].receive(tag, np.uint8, (1,))[0])
    if not is_leader:
        return both_hold(
            parties.channels[leader], ring.subtract(np.zeros_like(share), share).tobytes()
        )
    answer = both_hold(parties.channels[second], share.tobytes())
    for name in others:
        parties.channels[name].send(tag, np.array([answer], np.uint8))
    return answer


def _followers(parties: Parties, leader: str) -> list[str]:
    return [name for name in parties.names if name != leader]
