"""Checks that the parties' tables can be compared: numbers in one unit, and ids read alike."""

from collections.abc import Sequence

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import ID_FORMATS_DIFFER, NO_ROWS, PHONE_PLANS_DIFFER, UNITS_DIFFER
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.gates import and_bits
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.mpc.prg import Bits
from fedwarren.workers.protocols.dataset import Dataset, Kind
from fedwarren.workers.protocols.units import PER_CENT, UNITS, Unit, common_unit

ID_FORMATS_DISCLOSED = "Every party learned the others' `id_format`, less any region."

# Every party must number these alike.
_NAMES = {name: at for at, name in enumerate(sorted(set().union(*UNITS.values())))}
_NAME_BITS = len(_NAMES).bit_length()


def check_has_rows(dataset: Dataset) -> None:
    if not dataset.rows:
        raise FedwarrenError(NO_ROWS, f"{dataset.origin} has no rows. Export it again.")


def check_id_formats(parties: Parties, datasets: Sequence[Dataset]) -> None:
    """Refuse to align ids that one party would change and another would not.

    Inputs: each party gives its datasets' `id_format`, which is from its config and not its rows.
    Learns: everyone gets them, without a phone's region, and for phones the library's version.
    Follows: no paper; they are sent as they are.
    """
    own = [dataset.id_format for dataset in datasets]
    if any(
        formats != own for formats in parties.share_value("id-formats", own, list[str]).values()
    ):
        raise FedwarrenError(ID_FORMATS_DIFFER)
    if "phone" in own:
        import phonenumbers

        # Nearly every release changes some country's plan, and with it how a number is read.
        versions = parties.share_value("phone-plans", phonenumbers.__version__, str)
        if len(set(versions.values())) > 1:
            held = ", ".join(f"{name} has {version[:20]}" for name, version in versions.items())
            raise FedwarrenError(PHONE_PLANS_DIFFER, f"{PHONE_PLANS_DIFFER.sentence} Now {held}.")


def own_unit(datasets: Sequence[Dataset], column: str) -> Unit | None:
    """A column's unit in all of a party's datasets, or None if none has a number in it."""
    units = [each.unit(column) for each in datasets if each.kind(column) is Kind.NUMERIC]
    if (unit := common_unit(units)) is None:
        raise FedwarrenError(UNITS_DIFFER, column=column)
    return unit if units else None


def check_units(pool: Pool, columns: Sequence[str], units: Sequence[Unit | None]) -> None:
    """Refuse a column that is in two currencies, or in per cent at only some parties.

    Inputs: each party gives its unit for each column, as `own_unit` finds it.
    Learns: everyone learns in which columns the units are at odds, and nothing of any unit, not
        even whether there is one.
    Follows: two units are at odds if one claims that some bit is 0 and another that it is 1. That
        is an OR of ANDs of `Pool.share_reaches`, by `and_bits`, and only the result is opened.
    """
    if not columns:
        return
    claims = np.array([_claims(unit) for unit in units], np.int64)
    claimed = pool.share_reaches("units/claims", claims, 1, len(pool.parties.names))
    at_odds = None
    if claimed is not None:
        flip = pool.channel.is_first
        agree = and_bits(pool.session, claimed[:, 0], claimed[:, 1]) ^ flip
        while (half := agree.shape[1] // 2) > 0:
            both = and_bits(pool.session, agree[:, :half], agree[:, half : 2 * half])
            agree = np.hstack([both, agree[:, 2 * half :]])
        at_odds = agree[:, 0] ^ flip
    opened = pool.open("units/at-odds", at_odds, (len(columns),))
    if opened.any():
        raise FedwarrenError(UNITS_DIFFER, column=columns[int(opened.argmax())])


def _claims(unit: Unit | None) -> Bits:
    """[0 or 1, bit]: the bits that a unit says are 0, and are 1. It may leave some open."""
    bits, is_known = [unit is not None and unit.sign == PER_CENT], [unit is not None]
    for name in unit or Unit():
        number = _NAMES[name]
        bits += [bool(number >> place & 1) for place in range(_NAME_BITS)]
        is_known += [bool(name)] * _NAME_BITS
    claims: Bits = np.array([np.logical_not(bits), bits]) & is_known
    return claims
