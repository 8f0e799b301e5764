"""What the parts of a daemon share, and the test that a job must pass whatever the party's role."""

import os
import socket
import threading
import time

from fedwarren.jobs.errors import Fault, FedwarrenError
from fedwarren.jobs.errors.service import NOT_OF_FEDERATION, RAN_TOO_LONG, TIMED_OUT
from fedwarren.jobs.messaging.messages import JobState
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.workers.commit.outbox import Outbox
from fedwarren.workers.commit.protocol import Commit
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger.records import Record
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.tables.results import open_results


class Replica:
    """One of a party's daemons. Its parts read `settings` here each time, and keep no copy."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.name = settings.name
        self.id = f"{socket.gethostname()}:{os.getpid()}"
        self.settings = settings
        self.messenger = Messenger(settings)
        self.outbox = Outbox(self.messenger)
        self.ledger = Ledger(settings.ledger_place, settings.name)
        self.commit = Commit(self.ledger, open_results(settings.results, self.name), self.outbox)
        # Parties that were waited for in vain, and have not been heard from since.
        self.absent: set[str] = set()
        # A long job needs one of these, so that a slot is always left for short ones.
        self.long_turns = threading.Semaphore(max(1, settings.jobs_at_once - 1))

    def close(self) -> None:
        self.messenger.close()
        self.ledger.close()

    def admit(self, record: Record) -> bool:
        """Whether a job may run here now. If not, it has ended or is ended here."""
        order, policy = record.order, self.settings.policy
        if record.state.is_final:
            self.commit.settle(order.job_id)
            return False
        if self.commit.recover(order):
            return False
        try:
            if time.time() > order.deadline:
                raise overdue(record)
            if order.federation != self.messenger.federation:
                raise FedwarrenError(NOT_OF_FEDERATION)
            policy.check(order, self.name)
            for party in order.parties:
                self.messenger.keyring.certificates(party)
            for unit in order.job.budgets:
                allowances = policy.allowances(order.job, unit)
                self.ledger.budgets.check_job(order.job_id, allowances, unit)
        except FedwarrenError as error:
            if error.reason.fault == Fault.TRANSIENT:
                raise
            self.commit.abort(order, error)
            return False
        return True


def overdue(record: Record) -> FedwarrenError:
    """Why a job has run out of time."""
    if record.state == JobState.RUNNING and not record.waiting_for:
        return FedwarrenError(RAN_TOO_LONG)
    return FedwarrenError(TIMED_OUT, party=record.waiting_for or record.order.leader)
