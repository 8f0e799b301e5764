"""The disclosures that a KNN job turns out to need once the parties have looked at their rows."""

from itertools import compress

import numpy as np

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors.knn import TOO_FEW_ROWS
from fedwarren.jobs.errors.service import (
    FEW_FEATURES_REFUSED,
    LARGE_K_REFUSED,
    MANY_LABELS_REFUSED,
    RARE_LABEL_REFUSED,
)
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.knn import FEW, KnnJob
from fedwarren.workers.mpc.parameters import FEW_LABEL_VALUES
from fedwarren.workers.protocols.knn.features import Floats, Rows
from fedwarren.workers.protocols.steps import Context

# What a job may turn out to need, by the refusal that it meets where that is not allowed.
NEEDS = {
    RARE_LABEL_REFUSED: Disclosure.NEIGHBOURS,
    MANY_LABELS_REFUSED: Disclosure.NEIGHBOURS,
    LARGE_K_REFUSED: Disclosure.NEIGHBOURS,
    FEW_FEATURES_REFUSED: Disclosure.SINGLE_FEATURES,
}


class Consent:
    """Refuses what some party does not allow, and keeps a list of what all do.

    Inputs: each party gives its floor for the training dataset.
    Learns: everyone gets the floors. The highest applies, as the asker writes its own policy.
    Follows: no paper; they are sent as they are.
    """

    def __init__(self, job: KnnJob, context: Context) -> None:
        self._job, self._context = job, context
        floors = context.parties.share_value("knn/floor", context.guards[job.train].floor, int)
        self.floor = max(floors.values())
        self._needs: set[str] = set()

    def require(self, refusal: Reason) -> None:
        context, disclosure = self._context, NEEDS[refusal]
        if disclosure not in context.allowed:
            unwilling = [name for name, own in context.offers.items() if disclosure not in own]
            # The people at risk are a partner's.
            party = min(unwilling, key=lambda name: name == self._job.label_party, default=None)
            raise FedwarrenError(refusal, party=party, column=disclosure.value)
        self._needs.add(refusal.code)

    def check_overlap(self, rows: int) -> None:
        """Every overlap under the floor ends alike, or a table of one id would test that id."""
        fewest = 1 if Disclosure.NEIGHBOURS in self._context.allowed else self.floor
        if rows < max(fewest, *self._job.k):
            raise FedwarrenError(TOO_FEW_ROWS)

    def check_k(self, rows: int, own_rows: Rows) -> None:
        """The label party knows the votes of all rows, so a k shows as much as the rest would."""
        for eligible in np.unique(rows - (own_rows >= 0)).tolist():
            if max(self._job.k) > eligible:
                raise FedwarrenError(TOO_FEW_ROWS)
            if any(0 < eligible - k < FEW for k in self._job.k):
                self.require(LARGE_K_REFUSED)

    def check_labels(self, labels: Floats) -> None:
        holders = np.unique(labels, return_counts=True)[1]
        if holders.min() < self.floor:
            self.require(RARE_LABEL_REFUSED)
        self._check_values(len(holders), len(labels))

    def _check_values(self, values: int, rows: int) -> None:
        """A row's own label and a neighbour's must not pick out under the floor of people.

        Otherwise made-up values serve as row numbers, and votes or means say who is near whom.
        """
        if values > FEW_LABEL_VALUES and values**2 * self.floor > rows:
            self.require(MANY_LABELS_REFUSED)

    def agree(self, classes: int, rows: int) -> tuple[int, list[str]]:
        """Wait until no party has refused. Return the classes, and the codes of what was needed.

        Inputs: the label party gives the number of classes, and each party what it found needed.
        Learns: everyone gets those. A party that refuses gives only its refusal.
        Follows: no paper; they are sent as they are.
        """
        # Flags, so that the message has one size.
        own = classes, [refusal.code in self._needs for refusal in NEEDS]
        said = self._context.parties.share_value("knn/consent", own, tuple[int, list[bool]])
        classes = said[self._job.label_party][0]
        if max(classes, 1) * self.floor > rows:  # whatever the label party says
            self.require(RARE_LABEL_REFUSED)
        self._check_values(classes, rows)
        for _, flags in said.values():
            for refusal in compress(NEEDS, flags):
                self.require(refusal)
        return classes, sorted(self._needs)
