"""Checks that the parties' tables can be compared: numbers in one unit, and ids read alike."""

from collections.abc import Sequence

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import ID_FORMATS_DIFFER, NO_ROWS, PHONE_PLANS_DIFFER, UNITS_DIFFER
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.protocols.dataset import Dataset, Kind
from fedwarren.workers.protocols.units import Unit, common_unit

ID_FORMATS_DISCLOSED = "Every party learned the others' `id_format`, less any region."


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
