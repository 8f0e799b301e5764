"""A party's durable record of its jobs, shared by its replicas. It is also the audit trail."""

from jobs.ledger.attempts import Attempts
from jobs.ledger.boundaries import Boundaries
from jobs.ledger.budgets import Budgets
from jobs.ledger.database import Database
from jobs.ledger.records import Records
from jobs.ledger.steps import Steps


class Ledger:
    def __init__(self, place: str, party: str) -> None:
        self._database = Database(place, party)
        self.jobs = Records(self._database, party)
        self.steps = Steps(self._database, party)
        self.attempts = Attempts(self._database, party)
        self.budgets = Budgets(self._database)

    def boundaries(self, dataset: str) -> Boundaries:
        return Boundaries(self._database, dataset)

    def close(self) -> None:
        self._database.close()
