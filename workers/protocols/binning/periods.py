"""Reading the column that says in which period each row falls."""

import re
from datetime import datetime

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import BAD_PERIOD
from fedwarren.workers.protocols.binning.bins import as_number
from fedwarren.workers.protocols.dataset import Categories, Dataset, Kind

MOST_PERIODS = 1000

_TIME = re.compile(r"(T|:|,? +)\d\d?:\d\d.*")
_MARKS = re.compile(r"[-/., 年月日]+|(?<=\d)(?=[A-Za-z])|(?<=[A-Za-z])(?=\d)")
# In a column with short years, the year is taken to come last.
_LAYOUTS = [
    *("%Y %m %d", "%Y %m", "%m %Y", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y", "%b %y"),
]


def read_periods(dataset: Dataset, column: str) -> Categories:
    """Each row's period, in order. A date's is its month, such as 2024-01."""
    codes, values = dataset.categories(column)
    if dataset.kind(column) is Kind.DATE:
        values = _months(dataset, column, values)
    names = sorted(set(values))
    if len(names) > MOST_PERIODS:
        raise FedwarrenError(BAD_PERIOD, column=column)
    if None not in map(as_number, names):
        names.sort(key=float)
    places = {name: place for place, name in enumerate(names)}
    return Categories(np.array([*map(places.__getitem__, values), -1], np.int32)[codes], names)


def _months(dataset: Dataset, column: str, dates: list[str]) -> list[str]:
    days = [_TIME.sub("", date) for date in dates]
    words = {day: _MARKS.sub(" ", day).strip() for day in set(days)}
    readings = []
    for layout in _LAYOUTS:
        try:
            read = {day: datetime.strptime(word, layout) for day, word in words.items()}
        except ValueError:
            continue
        readings.append({day: f"{moment:%Y-%m}" for day, moment in read.items()})
    if not readings or any(reading != readings[0] for reading in readings):
        why = "could have the day or the month first" if readings else "are not all in one form"
        detail = f"{dataset.origin}: the dates of '{column}' {why}. Write them like 2024-01-31."
        raise FedwarrenError(BAD_PERIOD, detail, column=column)
    return [readings[0][day] for day in days]
