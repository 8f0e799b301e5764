"""Reading a party's label as events and non-events."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from jobs.errors import FedwarrenError
from jobs.reasons.binning import EVENT_NOT_FOUND, UNNAMED_EVENT
from jobs.spec import BinningJob
from workers.protocols.binning.bins import as_number
from workers.protocols.dataset import Dataset

# The columns of a table of counts.
NON_EVENT, EVENT, UNLABELLED = range(3)
OUTCOMES = 3

_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def read_outcomes(job: BinningJob, dataset: Dataset, floor: int) -> NDArray[np.int8]:
    """Each row's outcome. Parties may spell their labels differently."""
    if job.label is None:
        return np.full(dataset.rows, UNLABELLED, np.int8)
    codes, values = dataset.categories(job.label)
    meanings = [_meaning(value) for value in values]
    if job.event is None and not set(meanings) <= {0.0, 1.0}:
        raise FedwarrenError(UNNAMED_EVENT, column=job.label)
    event = _meaning(job.event or "1")
    by_code = [EVENT if meaning == event else NON_EVENT for meaning in meanings]
    outcomes: NDArray[np.int8] = np.array([*by_code, UNLABELLED], np.int8)[codes]

    # With `label: customer, event: 1234` a job would see that one person's bin in every feature.
    # The error is the same for no such row as for a few, so it does not show that one exists.
    fewest = min(np.count_nonzero(outcomes == side) for side in (EVENT, NON_EVENT))
    classes = len(set(meanings))
    if classes > 1 and fewest < (1 if classes == 2 else floor):
        raise FedwarrenError(EVENT_NOT_FOUND, column=job.label)
    return outcomes


def _meaning(value: str) -> float | str:
    text = unicodedata.normalize("NFC", value).strip().casefold()
    number = as_number(text)
    return _WORDS.get(text, text) if number is None else number
