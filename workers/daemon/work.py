"""Messages that need the job process: jobs to lead, and invitations to follow."""

import os
import re
import socket
from contextlib import suppress

from jobs.errors import Fault, FedwarrenError
from jobs.messaging.envelope import Message
from jobs.messaging.messenger import WORK
from jobs.messaging.order import JobState, Order, read_body
from jobs.reasons import service, transport
from jobs.reasons.data import BAD_JOB
from jobs.submitter.status import Report
from workers import logs
from workers.daemon.replica import Replica
from workers.daemon.runner import Runner
from workers.execution.orders import Assignment, as_known
from workers.ledger.attempts import FINISH, PREPARE, WHOLE, Attempt
from workers.ledger.leases import Claim

# How long a leader waits for the others before it lets go. It doubles each time for that step.
PATIENCE_SECONDS = 2.0
MAX_PATIENCE_SECONDS = 32.0
RETRY_SECONDS = 1.0

_UNRECORDABLE = (BAD_JOB, service.JOB_ID_TAKEN, service.LEDGER_FULL)
# Before all have joined, these mean only that someone is away, which uses no attempt.
_OUTAGES = (
    transport.BROKER_LOST,
    transport.BROKER_UNREACHABLE,
    transport.PEER_ABSENT,
    transport.PEER_LOST,
    transport.UNROUTABLE,
    service.LEDGER_FAILED,
)
_TOKEN = re.compile(r"[0-9a-f]{24}")


class Work:
    """Handles one message at a time, and returns how soon it should come again, if at all."""

    def __init__(self, replica: Replica, runner: Runner) -> None:
        self._replica, self._runner = replica, runner
        self._ledger = replica.ledger
        self._host = f"{socket.gethostname()}:{os.getpid()}"
        self.last_promised: str | None = None

    def handle(self, message: Message) -> float | None:
        if message.type not in ("job", "wake", "invite", "knock"):
            raise FedwarrenError(transport.MALFORMED)
        is_for_leader = message.type in ("job", "wake")
        try:
            order = self._replica.order_in(message)
        except FedwarrenError as error:
            if error.reason is transport.UNKNOWN_CERTIFICATE and not is_for_leader:
                self._replica.disown(message)
            raise
        if (order.leader == self._replica.name) != is_for_leader:
            raise FedwarrenError(transport.MISADDRESSED)
        if not is_for_leader and message.sender not in order.parties:
            raise FedwarrenError(transport.FORGED, party=message.sender)
        try:
            return self._attend(order, message)
        except FedwarrenError as error:
            if error.reason not in _UNRECORDABLE:
                raise
            self._replica.turn_away(order, error)
            logs.warn("job-turned-away", str(error), job_id=order.job_id, code=error.reason.code)
            return None
        except Exception as cause:
            self._replica.give_up(order, as_known(cause))
            raise

    def _attend(self, order: Order, message: Message) -> float | None:
        record = self._ledger.jobs.add(order)
        if record.state.is_final:
            self._replica.settle(order.job_id)
        elif not self._replica.admits(record):
            pass
        elif message.type == "knock":
            self._replica.send(order.leader, WORK, "wake", order)
        elif message.type == "invite":
            self._follow(record.order, message)
        else:
            return self._lead(record.order)
        return None

    def _lead(self, order: Order) -> float | None:
        replica, steps = self._replica, self._ledger.leases
        if absent := replica.absent.intersection(order.parties):
            self._wait_for(min(absent), order)
            return None
        self._runner.supervisor.ready()
        claim = steps.claim(order, self._host)
        if claim is None:
            replica.settle(order.job_id)
            return RETRY_SECONDS if steps.is_leased(order.job_id) else None
        if claim.leaves_more:
            with suppress(FedwarrenError):
                replica.send(replica.name, WORK, "wake", order)
        patience = min(PATIENCE_SECONDS * 2 ** min(claim.waits, 10), MAX_PATIENCE_SECONDS)
        if error := self._runner.run(Assignment(order, claim.attempt, patience)):
            return self._after_failure(order, claim, error)
        has_moved_on = steps.complete(order, claim.attempt)
        if claim.attempt.is_last:
            replica.settle(order.job_id)
        return 0 if has_moved_on and not claim.attempt.is_last else None

    def _after_failure(self, order: Order, claim: Claim, error: FedwarrenError) -> float | None:
        replica, steps = self._replica, self._ledger.leases
        if error.reason.fault != Fault.TRANSIENT:
            replica.give_up(order, error)
            return None
        if error.reason is transport.PEER_ABSENT and error.party in order.parties[1:]:
            steps.let_go(claim.attempt)
            replica.absent.add(error.party)
            self._wait_for(error.party, order)
            return None
        is_outage = not self._runner.has_started and error.reason in _OUTAGES
        if is_outage or error.reason is service.STOPPING:
            steps.let_go(claim.attempt)
        elif steps.fail(claim.attempt, error):
            replica.settle(order.job_id)
            return None
        self._note_waiting(error.party or replica.name, order)
        return RETRY_SECONDS

    def _wait_for(self, party: str, order: Order) -> None:
        """Leave the job in the party's own queue. Its answer to this knock brings the job back."""
        self._replica.send(party, WORK, "knock", order)
        self._note_waiting(party, order)
        logs.note("job-waiting", f"The job waits for {party}.", job_id=order.job_id, peer=party)

    def _note_waiting(self, party: str, order: Order) -> None:
        if not self._ledger.leases.is_leased(order.job_id):
            self._ledger.jobs.note_waiting(order.job_id, party)
            with suppress(FedwarrenError):
                self._replica.report(order, Report(JobState.QUEUED, waiting_for=party))

    def _follow(self, order: Order, message: Message) -> None:
        attempt, patience = _read_invitation(order, message)
        self._runner.supervisor.ready()
        if not self._ledger.attempts.join(attempt, self._host):
            raise FedwarrenError(service.REPLAYED, party=message.sender)
        error = self._runner.run(Assignment(order, attempt, patience))
        if error is None:
            self.last_promised = order.job_id if attempt.is_last else None
        elif error.reason.fault != Fault.TRANSIENT:
            self._replica.give_up(order, error)
        elif error.reason in (service.JOB_PROCESS_DIED, service.STOPPING):
            # A process that was killed has told nobody why.
            self._replica.tell_leader(order, error, attempt.token)


def _read_invitation(order: Order, message: Message) -> tuple[Attempt, float]:
    token, step, earlier, patience = read_body(
        message, attempt=str, step=str, earlier=dict, patience=float
    )
    shards = order.job.shards
    steps = [WHOLE] if shards == 1 else [PREPARE, FINISH, *map(str, range(shards))]
    tokens = [token, *earlier.values()]
    if step not in steps or not all(isinstance(t, str) and _TOKEN.fullmatch(t) for t in tokens):
        raise FedwarrenError(transport.MALFORMED)
    if not 0 < patience <= MAX_PATIENCE_SECONDS:
        raise FedwarrenError(transport.MALFORMED)
    return Attempt(order.job_id, token, step, earlier), patience
