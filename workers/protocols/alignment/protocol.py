"""Alignment among any number of parties."""

import hashlib
import os
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import TOO_MANY_IDS
from fedwarren.workers.mpc.blake2s import hash_texts
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.parameters import ID_SALT_DOMAIN, MAX_IDS
from fedwarren.workers.protocols.alignment.group import align_group
from fedwarren.workers.protocols.alignment.pair import align_pair
from fedwarren.workers.protocols.alignment.unicode import check_settled, rules_digest


def align(parties: Parties, ids: pa.LargeStringArray, leader: str) -> NDArray[np.int64]:
    """This party's row numbers of the ids that all parties hold, ordered by id as text.

    Inputs: each party gives its ids, none twice. All name the same leader.
    Learns: everyone's number of ids, and the common ids. With three or more parties, the leader
        and the first other party by name must not collude.
    Follows: CN114358311A, claim 2, by `align_pair` or `align_group`.
    """
    counts, salt = _introduce(parties, ids)
    if min(counts.values()) == 0:
        return np.empty(0, np.int64)
    digests = hash_texts(ids, salt, ID_SALT_DOMAIN.ljust(8, b"\0"))
    if len(counts) > 2:
        return align_group(parties, ids, digests, counts, _pair(parties.names, leader))
    [channel] = parties.channels.values()
    return align_pair(channel, ids, digests, counts[channel.peer])


def disclosed(parties: Sequence[str], leader: str) -> list[str]:
    """What `align` tells whom, for run.json."""
    learned = "Every party learned how many ids each holds, and the ids that all hold."
    if len(parties) == 2:
        return [learned]
    trusted = (
        f"{' and '.join(_pair(parties, leader))} were trusted not to collude: together they could "
        "test whether another party holds any id."
    )
    return [trusted, learned]


def _pair(parties: Sequence[str], leader: str) -> tuple[str, str]:
    """The leader and the second: the same two that compute on shares in binning and in KNN."""
    return leader, min(name for name in parties if name != leader)


def _introduce(parties: Parties, ids: pa.LargeStringArray) -> tuple[dict[str, int], bytes]:
    """Agree on a fresh public salt that no choice of ids can anticipate.

    Inputs: each party gives its number of ids, and a digest of its library's Unicode rules.
    Learns: everyone gets those, and the salt. Where the digests differ, a party's refusal shows
        that one of its ids has a character from after Unicode 3.2.
    Follows: no paper; the salt is a hash of a nonce from each.
    """
    own = rules_digest(), len(ids), os.urandom(16)
    said = parties.share_value("align/hello", own, tuple[bytes, int, bytes])
    if len({rules for rules, *_ in said.values()}) > 1:
        check_settled(ids)
    counts = {name: count for name, (_, count, _) in said.items()}
    for name in counts:
        if not 0 <= counts[name] <= MAX_IDS:
            raise FedwarrenError(TOO_MANY_IDS, party=name)
    nonces = b"".join(nonce for *_, nonce in said.values())
    return counts, hashlib.blake2s(nonces, digest_size=8, person=ID_SALT_DOMAIN).digest()
