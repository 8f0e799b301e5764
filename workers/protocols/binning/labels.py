"""Reading a party's label as events and non-events."""

import unicodedata

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import EVENT_NOT_FOUND, SMALL_CLASS, UNNAMED_EVENT
from fedwarren.workers.protocols.binning.bins import (
    BLOCK_ROWS,
    Codes,
    Floats,
    Ints,
    as_number,
    renumber,
)
from fedwarren.workers.protocols.binning.people import Headcount, People
from fedwarren.workers.protocols.dataset import TRUE_FALSE, YES_NO, Dataset, column_key
from fedwarren.workers.protocols.guard import Boundaries, Boundary

# The columns of a table of counts.
NON_EVENT, EVENT, UNLABELLED = range(3)
OUTCOMES = 3


def read_outcomes(
    dataset: Dataset, label: str | None, event: str | None, people: People, ledger: Boundaries
) -> Codes:
    """Each row's outcome. Parties may spell their labels differently."""
    if label is None:
        return np.full(dataset.rows, UNLABELLED, np.int8)
    codes, meanings, wanted = _read(dataset, label, event)
    holders = people.count_by(codes, len(meanings))
    is_event = np.array([meaning == wanted for meaning in meanings], np.bool_)
    sides = [holders.among(np.append(side, False)) for side in (is_event, ~is_event)]
    classes = len(set(meanings))
    # Among many values, the error is the same whether few people have the event or nobody does.
    if classes > 1 and min(sides) < (1 if classes == 2 else people.floor):
        raise FedwarrenError(EVENT_NOT_FOUND, column=label)
    if any(0 < side < people.floor for side in sides):
        raise _small_class(label, people.floor, "have the `event`, or fewer lack it")
    if classes > 2 and people.floor > 1:
        _set_apart(label, wanted, meanings, holders, ledger)
    return _outcomes(codes, meanings, wanted)


def plain_outcomes(dataset: Dataset, label: str, event: str | None) -> Codes:
    """Each row's outcome, with no error that says how many people have it."""
    return _outcomes(*_read(dataset, label, event))


def _read(
    dataset: Dataset, label: str, event: str | None
) -> tuple[Codes, list[Boundary], Boundary]:
    """Each row's code, what each code means, and the meaning of the event."""
    codes, values = dataset.categories(label)
    meanings = [_meaning(value) for value in values]
    wanted = _meaning(event or "1")
    if event is None and not set(meanings) <= {wanted, _meaning("0")}:
        raise FedwarrenError(UNNAMED_EVENT, column=label)
    return codes, meanings, wanted


def _outcomes(codes: Codes, meanings: list[Boundary], wanted: Boundary) -> Codes:
    is_event = [meaning == wanted for meaning in meanings]
    by_code = np.append(np.where(is_event, EVENT, NON_EVENT), UNLABELLED)
    return renumber(codes, by_code, np.dtype(np.int8))


def count_outcomes(numbers: range, codes: Codes, outcomes: Codes) -> Ints:
    """The rows of each outcome that have each of these numbers for their code."""
    counts = np.zeros(len(numbers) * OUTCOMES, np.int64)
    narrow = np.min_scalar_type(-len(counts) - 1)
    step = max(BLOCK_ROWS, len(counts))
    for start in range(0, len(codes), step):
        cells = (codes[start : start + step].astype(narrow) - numbers.start) * OUTCOMES
        cells += outcomes[start : start + step]
        counts += np.bincount(cells, minlength=len(counts))
    return counts.reshape(-1, OUTCOMES)


def weigh_outcomes(numbers: range, codes: Codes, outcomes: Codes, weights: Floats) -> Floats:
    """As `count_outcomes`, with each row counted by its weight."""
    cells = (codes.astype(np.intp) - numbers.start) * OUTCOMES + outcomes
    sums = np.bincount(cells, weights, len(numbers) * OUTCOMES)
    return sums.astype(np.float64).reshape(-1, OUTCOMES)


def _set_apart(
    label: str, event: Boundary, meanings: list[Boundary], holders: Headcount, ledger: Boundaries
) -> None:
    """Record that a label value is counted by itself, unless that leaves too few people over.

    Jobs that took each common value in turn as the event would leave the rare ones by subtraction.
    """
    key = column_key(label)
    while event not in (asked := ledger.read(key, [key])[key]):
        apart = {*asked, event}
        is_left = np.array([*(meaning not in apart for meaning in meanings), False])
        if 0 < holders.among(is_left) < holders.floor:
            raise _small_class(label, holders.floor, "have a value that no job took as `event`")
        if not ledger.extend(key, {key: len(asked)}, {key: [event]}):
            return


def _small_class(label: str, floor: int, who: str) -> FedwarrenError:
    detail = (
        f"In label '{label}', fewer than {floor} people {who}, so the counts would show their "
        "bins. Use more rows, join rare values to others, or have every party allow `small-bins`."
    )
    return FedwarrenError(SMALL_CLASS, detail, column=label)


def _meaning(value: str) -> Boundary:
    """A number, or else a word, in the form that the ledger keeps."""
    text = unicodedata.normalize("NFC", value).strip().casefold()
    number = (TRUE_FALSE | YES_NO).get(text, as_number(text))
    return (0.0, text) if number is None else (float(number), "")
