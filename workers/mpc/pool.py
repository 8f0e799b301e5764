"""What the parties can work out together from arrays that each keeps to itself."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.channel import Channel, Parties
from fedwarren.workers.mpc.compare import is_negative, less_than
from fedwarren.workers.mpc.gates import open_bits
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import MOST_OTS_AHEAD, SILENT_FROM
from fedwarren.workers.mpc.prg import Bits, Words
from fedwarren.workers.mpc.sharing import masked_sum, share_to_pair
from fedwarren.workers.mpc.smallest import keep_smallest

Ints = NDArray[np.int64]

# A difference of two 64-bit keys needs one more bit for its sign.
_KEY_RING_BITS = 65


@dataclass(frozen=True)
class Pool:
    """All parties, of whom the first two in name order do the secure arithmetic."""

    parties: Parties
    # The patent as written: two parties show each other the values that they compare.
    in_clear: bool = False

    @property
    def channel(self) -> Channel:
        """At either of the computing pair, the channel to the other."""
        first, second = self.parties.names[:2]
        return self.parties.channels[second if self.parties.name == first else first]

    @property
    def session(self) -> Session:
        return Session.on(self.channel)

    def expect(self, comparisons: int, bits: int) -> None:
        """Start silent OT now if so many comparisons are coming, and not half way through them."""
        # A little over one and a half transfers a bit, half of them in each direction.
        count = comparisons * bits * 4 // 5
        if (
            self.parties.name in self.parties.names[:2]
            and not self.in_clear
            and count >= SILENT_FROM
        ):
            self.session.reserve(min(count, MOST_OTS_AHEAD))

    def add(self, tag: str, own: Ints) -> Ints:
        """Add everyone's counts.

        Inputs: each party gives whole numbers, in one shape.
        Learns: everyone gets the sums, and no single party's part of them.
        Follows: see `masked_sum`.
        """
        return masked_sum(self.parties, tag, own.astype(np.uint64)).astype(np.int64)

    def add_each(self, tag: str, own: list[Ints]) -> list[Ints]:
        """Add several arrays in one message. Inputs, Learns and Follows are those of `add`."""
        sums = self.add(tag, np.concatenate([array.ravel() for array in own]))
        pieces = np.split(sums, np.cumsum([array.size for array in own])[:-1])
        return [piece.reshape(array.shape) for piece, array in zip(pieces, own, strict=True)]

    def share_reaches(self, tag: str, own: Ints, limits: Ints | int, most: int) -> Bits | None:
        """Find whether the sums of everyone's counts reach public limits, and keep that secret.

        Inputs: each party gives counts in one shape. No sum or limit exceeds `most`.
        Learns: each of the pair gets a share of each answer, and the others None.
        Follows: the sign of a shared difference; see `share_to_pair` and `is_negative`.
        """
        pair = self.parties.names[:2]
        # Negative exactly where the sum is at least the limit.
        shortfall = (limits - 1 if self.parties.name == pair[0] else 0) - own
        shares = share_to_pair(self.parties, pair, tag, shortfall.astype(np.uint64)[..., None])
        bits = max(most, 1).bit_length() + 1
        return None if shares is None else is_negative(self.session, shares, bits)

    def reaches(self, tag: str, own: Ints, limits: Ints | int, most: int) -> Bits:
        """Find whether the sums of everyone's counts reach public limits.

        Inputs: as for `share_reaches`.
        Learns: everyone gets the answers, but no count or sum.
        Follows: see `share_reaches`.
        """
        return self.open(tag, self.share_reaches(tag, own, limits, most), own.shape)

    def open(self, tag: str, shares: Bits | None, shape: tuple[int, ...]) -> Bits:
        """Open the bits that the pair shares.

        Inputs: each of the pair gives its shares, fresh from a gate or a comparison, and the
            others None.
        Learns: everyone gets the bits.
        Follows: no paper; the pair send their shares to everyone.
        """
        count = math.prod(shape)
        packed = np.empty(-(-count // 8), np.uint8) if shares is None else np.packbits(shares)
        first, second = self._show_shares(tag, packed)
        return np.unpackbits(first ^ second, count=count).view(np.bool_).reshape(shape)

    def anyone(self, tag: str, own: Bits) -> Bits:
        """Find whether some party's bit is set.

        Inputs: each party gives bits, in one shape.
        Learns: everyone gets the answers, but not whose bits are set, or how many.
        Follows: `reaches`, with a limit of 1.
        """
        return self.reaches(tag, own.astype(np.int64), 1, len(self.parties.names))

    def open_any(self, tag: str, shares: Bits | None, count: int) -> Bits:
        """Find whether any bit is set, in each of `count` rows of at most 64 shared bits.

        Inputs: each of the pair gives its shares, and the others None.
        Learns: everyone gets the answers, but not which bits are set.
        Follows: one is set if the two shares differ, and so if either is less; see `less_than`.
        """
        if shares is not None:
            bits = shares.shape[1]
            own = (shares.astype(np.uint64) << np.arange(bits, dtype=np.uint64)).sum(axis=1)
            less, greater = less_than(self.session, np.stack([own, ~own])[..., None], bits)
            shares = less ^ greater
        return self.open(tag, shares, (count,))

    def first_is_less(self, keys: Words) -> Bits:
        """Compare the first party's keys with the second's.

        Inputs: each of two parties gives 64-bit keys, in one shape.
        Learns: both get the outcomes; `in_clear`, they get each other's keys too.
        Follows: the comparison of reference values in CN112100678B, by `less_than`.
        """
        if self.in_clear:
            theirs = self.channel.exchange("pool/reference-values", keys)
            return keys < theirs if self.channel.is_first else theirs < keys
        return open_bits(self.channel, less_than(self.session, keys[..., None], 64))

    def largest(self, tag: str, keys: Words) -> Words:
        """Find the largest of the parties' keys at each place in a list.

        Inputs: each party gives as many 64-bit keys.
        Learns: everyone gets the largest, but not whose it is or whether two are equal.
        Follows: a knock-out on shares; see `keep_smallest`.
        """
        names = self.parties.names
        records = np.zeros((len(keys), len(names), 1, ring.words_for(_KEY_RING_BITS)), np.uint64)
        records[:, names.index(self.parties.name), 0, 0] = ~keys
        shares = share_to_pair(self.parties, names[:2], tag, records)
        winner = np.empty_like(keys)
        if shares is not None:
            winner = keep_smallest(self.session, shares, 1, _KEY_RING_BITS)[:, 0, 0, 0]
        first, second = self._show_shares(tag, winner)
        largest: Words = ~(first + second)
        return largest

    def announce(self, tag: str, opened: NDArray[Any]) -> NDArray[Any]:
        """Pass what the pair opened to the others.

        Inputs: each of the pair gives the array, and the others any of its type and shape.
        Learns: everyone gets the array.
        Follows: no paper; it is sent as it is.
        """
        first, _, *others = self.parties.names
        if self.parties.name in others:
            return self.parties.channels[first].receive(tag, opened.dtype, opened.shape)
        if self.parties.name == first:
            for name in others:
                self.parties.channels[name].send(tag, opened)
        return opened

    def _show_shares(self, tag: str, own: NDArray[Any]) -> list[NDArray[Any]]:
        """Both shares, in one trip. Those not of the pair give any array of the type and shape."""
        name, channels, pair = self.parties.name, self.parties.channels, self.parties.names[:2]
        if name in pair:
            for channel in channels.values():
                channel.send(tag, own)
        return [
            own if holder == name else channels[holder].receive(tag, own.dtype, own.shape)
            for holder in pair
        ]
