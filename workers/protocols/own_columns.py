"""Which of its own columns a party brings to a job on common people."""

from collections.abc import Collection, Sequence

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.knn import NOT_A_FEATURE
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.workers.protocols.dataset import Dataset, Kind


def choose_columns(
    dataset: Dataset, named: Sequence[str] | None, roles: list[str], categorical: Collection[str]
) -> tuple[list[str], list[str]]:
    """The `named` columns, or else all that have no role; and the dates that this leaves out.

    `categorical` holds column keys.
    """
    taken = column_keys(roles)
    features: list[str] = []
    dates: list[str] = []
    defaults = [column for column in dataset.columns if column_key(column) not in taken]
    for column in defaults if named is None else named:
        if column_key(column) in taken:
            raise FedwarrenError(NOT_A_FEATURE, column=column)
        taken.add(column_key(column))
        if dataset.kind(column) != Kind.DATE or column_key(column) in categorical:
            features.append(column)
        elif named is None:
            dates.append(column)
        else:
            dataset.numbers(column)  # raises, with the file and row
    return features, dates
