"""A job at its leader: lease a step, run an attempt, and then decide, try again or wait."""

import time
from contextlib import suppress

from fedwarren.jobs.errors import Fault, FedwarrenError, service, transport
from fedwarren.jobs.messaging.messages import (
    MAX_PATIENCE_SECONDS,
    Failure,
    JobState,
    Knock,
    Report,
    Wake,
)
from fedwarren.jobs.messaging.order import Order
from fedwarren.workers import logs
from fedwarren.workers.daemon.replica import Replica
from fedwarren.workers.daemon.runner import Runner
from fedwarren.workers.execution.orders import Assignment
from fedwarren.workers.ledger.attempts import Attempt

# How long a leader waits for the others before it lets go. It doubles each time for that step.
PATIENCE_SECONDS = 2.0
RETRY_SECONDS = 1.0

# Before all have joined, these mean only that someone is away, which uses no attempt.
_OUTAGES = (
    transport.BROKER_ALARM,
    transport.BROKER_LOST,
    transport.BROKER_UNREACHABLE,
    transport.PEER_ABSENT,
    transport.PEER_LOST,
    transport.UNROUTABLE,
    service.LEDGER_FAILED,
)


class Leader:
    def __init__(self, replica: Replica, runner: Runner) -> None:
        self._replica, self._runner = replica, runner
        self._ledger, self._commit, self._outbox = replica.ledger, replica.commit, replica.outbox

    def lead(self, order: Order) -> float | None:
        """Run a free step of an admitted job. Return how soon to come back to it, if at all."""
        leases = self._ledger.leases
        if absent := self._replica.absent.intersection(order.parties):
            self._wait_for(min(absent), order)
            return None
        if not self._runner.has_room_for(order.job_id):
            record = self._ledger.jobs.get(order.job_id)
            if record and record.waiting_for != order.leader:
                self._note_waiting(order.leader, order)
            return RETRY_SECONDS
        self._runner.supervisor.ready()
        claim = leases.claim(order, self._replica.id)
        if claim is None:
            self._commit.settle(order.job_id)
            return RETRY_SECONDS if leases.is_leased(order.job_id) else None
        if claim.leaves_more:
            with suppress(FedwarrenError):
                self._outbox.send(order.leader, order.job_id, Wake(order.signed))
        patience = min(PATIENCE_SECONDS * 2 ** min(claim.waits, 10), MAX_PATIENCE_SECONDS)
        if error := self._runner.run(Assignment(order, claim.attempt, patience)):
            return self._after_failure(order, claim.attempt, error)
        if claim.attempt.is_last:
            self._commit.decide(order, claim.attempt)
            return None
        return 0 if leases.complete(order, claim.attempt) else None

    def turn_away(self, order: Order, error: FedwarrenError) -> None:
        """Answer a job that the ledger cannot take, so that those who can record its end do."""
        if error.reason is service.LEDGER_FULL:
            self._outbox.tell_followers(order, Failure(order.signed, "", error))
            if self._ledger.jobs.get(order.job_id):
                return  # It may be decided, or may yet be.
        self._outbox.report(order, Report(JobState.FAILED, error))

    def is_stuck(self, order: Order) -> bool:
        """Whether an open job has time left, and no replica is working on it."""
        return time.time() < order.deadline and not self._ledger.leases.is_leased(order.job_id)

    def _after_failure(self, order: Order, attempt: Attempt, error: FedwarrenError) -> float | None:
        leases = self._ledger.leases
        if error.reason.fault != Fault.TRANSIENT:
            self._commit.abort(order, error)
            return None
        if error.reason is transport.PEER_ABSENT and error.party in order.followers:
            leases.let_go(attempt)
            self._replica.absent.add(error.party)
            self._wait_for(error.party, order)
            return None
        if error.reason is service.SET_ASIDE and error.party in order.followers:
            leases.let_go(attempt)
            self._wait_for(error.party, order)
            return None
        is_outage = not self._runner.has_started and error.reason in _OUTAGES
        if is_outage or error.reason in (service.STOPPING, service.SET_ASIDE):
            leases.let_go(attempt)
        elif leases.fail(attempt, error):
            self._commit.settle(order.job_id)
            return None
        self._note_waiting(error.party or order.leader, order)
        return RETRY_SECONDS

    def _wait_for(self, party: str, order: Order) -> None:
        """Leave the job in the party's own queue. Its answer to this knock brings the job back."""
        self._outbox.send(party, order.job_id, Knock(order.signed))
        self._note_waiting(party, order)
        logs.note("job-waiting", f"The job waits for {party}.", job_id=order.job_id, peer=party)

    def _note_waiting(self, party: str, order: Order) -> None:
        if not self._ledger.leases.is_leased(order.job_id):
            self._ledger.jobs.note_waiting(order.job_id, party)
            with suppress(FedwarrenError):
                self._outbox.report(order, Report(JobState.QUEUED, waiting_for=party))
