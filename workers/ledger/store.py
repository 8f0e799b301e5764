"""A party's durable record of its jobs, shared by its replicas. It is also the audit trail."""

from fedwarren.workers.ledger.alignments import StoredAlignments
from fedwarren.workers.ledger.attempts import Attempt, Attempts
from fedwarren.workers.ledger.boundaries import StoredBoundaries
from fedwarren.workers.ledger.budgets import Budgets
from fedwarren.workers.ledger.checkpoints import Checkpoints
from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.leases import Leases
from fedwarren.workers.ledger.records import Records


class Ledger:
    def __init__(self, place: str, party: str) -> None:
        self._database = Database(place, party)
        self.jobs = Records(self._database, party)
        self.leases = Leases(self._database, party)
        self.attempts = Attempts(self._database, party)
        self.checkpoints = Checkpoints(self._database)
        self.budgets = Budgets(self._database)

    def boundaries(self, dataset: str, *other_names: str) -> StoredBoundaries:
        return StoredBoundaries(self._database, [dataset, *other_names])

    def alignments(self, federation: str, attempt: Attempt) -> StoredAlignments:
        return StoredAlignments(self._database, federation, attempt)

    def close(self) -> None:
        self._database.close()
