"""Finding what each column holds at any party, and whether its numbers are in one unit."""

from collections.abc import Sequence

import numpy as np

from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.mpc.prg import Bits
from fedwarren.workers.protocols.dataset import Kind
from fedwarren.workers.protocols.units import PER_CENT, UNITS, Unit

# Every party must number these alike.
_KINDS: list[Kind] = [kind for kind in Kind if kind is not Kind.EMPTY]
_NAMES = {name: at for at, name in enumerate(sorted(set().union(*UNITS.values())))}
_NAME_BITS = len(_NAMES).bit_length()


def pool_types(
    pool: Pool, own_kinds: Sequence[Sequence[Kind]], units: Sequence[Unit | None]
) -> tuple[list[set[Kind]], Bits]:
    """Each column's kinds, and whether it is in two currencies or in per cent at only some parties.

    Inputs: each party gives its kinds for each column, and its unit or None.
    Learns: everyone gets the kinds that some party has, and which columns of numbers have units at
        odds. No one learns anything of a unit, not even whether there is one.
    Follows: ORs of the parties' bits; see `Pool.share_reaches` and `Pool.open_any`. If some party
        speaks of a bit of the unit, it is claimed to be 0, or 1, or at odds both. So the XOR of
        those three ORs says whether it is both.
    """
    if not units:
        return [], np.zeros(0, np.bool_)
    held = np.array([[kind in kinds for kind in _KINDS] for kinds in own_kinds])
    own = np.hstack([held, [_claims(unit).ravel() for unit in units]]).astype(np.int64)
    shares = pool.share_reaches("binning/types", own, 1, len(pool.parties.names))
    of_kinds, of_units = (None, None) if shares is None else np.split(shares, [len(_KINDS)], axis=1)

    found = pool.open("binning/kinds", of_kinds, held.shape)
    kinds = [
        {kind for kind, is_found in zip(_KINDS, row, strict=True) if is_found} for row in found
    ]
    at_odds = np.array([kind == {Kind.NUMERIC} for kind in kinds])
    if count := int(at_odds.sum()):
        if of_units is not None:
            of_units = np.bitwise_xor.reduce(of_units[at_odds].reshape(count, 3, -1), axis=1)
        at_odds[at_odds] = pool.open_any("units/at-odds", of_units, count)
    return kinds, at_odds


def _claims(unit: Unit | None) -> Bits:
    """The bits that a unit says are 0, says are 1, and speaks of. It may leave some open."""
    bits, is_known = [unit is not None and unit.sign == PER_CENT], [unit is not None]
    for name in unit or Unit():
        number = _NAMES[name]
        bits += [bool(number >> place & 1) for place in range(_NAME_BITS)]
        is_known += [bool(name)] * _NAME_BITS
    claims: Bits = np.array([np.logical_not(bits), bits, is_known]) & is_known
    return claims
