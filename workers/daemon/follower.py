"""A job at any party but its leader: join the attempts that it is invited to, and await the end."""

import time
from contextlib import suppress

from fedwarren.jobs.errors import Fault, FedwarrenError, service, transport
from fedwarren.jobs.messaging.envelope import Message
from fedwarren.jobs.messaging.messages import AboutJob, Failure, Invite, Wake
from fedwarren.jobs.messaging.order import Order
from fedwarren.workers.daemon.leader import RETRY_SECONDS
from fedwarren.workers.daemon.replica import Replica
from fedwarren.workers.daemon.runner import Runner
from fedwarren.workers.execution.orders import Assignment
from fedwarren.workers.ledger.attempts import FINISH, PREPARE, WHOLE, Attempt

VERDICT_POLL_SECONDS = 0.05


class Follower:
    def __init__(self, replica: Replica, runner: Runner) -> None:
        self._replica, self._runner = replica, runner
        self._ledger, self._commit, self._outbox = replica.ledger, replica.commit, replica.outbox
        self._last_promised: str | None = None

    def answer_knock(self, order: Order) -> float | None:
        """Call for the job if there is room for it. If not, return how soon to look again."""
        if not self._runner.has_room_for(order.job_id):
            return RETRY_SECONDS
        self._runner.end_long_turn()  # before the invitation can come
        self._outbox.send(order.leader, order.job_id, Wake(order.signed))
        return None

    def follow(self, order: Order, invite: Invite, sender: str) -> None:
        """Take part in one attempt at an admitted job. Its end comes later, as a `Verdict`."""
        shards = order.job.shards
        steps = [WHOLE] if shards == 1 else [PREPARE, FINISH, *map(str, range(shards))]
        if invite.step not in steps:
            raise FedwarrenError(transport.MALFORMED)
        attempt = Attempt(order.job_id, invite.attempt, invite.step, invite.earlier)
        if not self._runner.has_room_for(order.job_id):
            return self._outbox.tell_leader(order, FedwarrenError(service.SET_ASIDE), attempt.token)
        self._runner.supervisor.ready()
        if not self._ledger.attempts.join(attempt, self._replica.id):
            raise FedwarrenError(service.REPLAYED, party=sender)
        error = self._runner.run(Assignment(order, attempt, invite.patience))
        if error is None:
            self._last_promised = order.job_id if attempt.is_last else None
        elif error.reason.fault != Fault.TRANSIENT:
            self._commit.abort(order, error)
        elif error.reason in (service.JOB_PROCESS_DIED, service.STOPPING, service.SET_ASIDE):
            # A process that was killed has told nobody why.
            self._outbox.tell_leader(order, error, attempt.token)

    def turn_away(self, order: Order, error: FedwarrenError) -> None:
        """Answer a job that the ledger cannot take, so that the leader records its end."""
        self._outbox.tell_leader(order, error)

    def refuse_stranger(self, message: Message, body: AboutJob) -> None:
        """Answer a trusted peer that passed on the job of a submitter who is not trusted."""
        leader = min(message.sender, *message.recipients)
        failure = Failure(body.job, "", FedwarrenError(service.SUBMITTER_UNKNOWN))
        self._outbox.send(leader, message.job_id, failure)

    def is_stuck(self, order: Order) -> bool:
        """Whether this party has promised its tables for an open job, and so needs a verdict."""
        return any(row.staged for row in self._ledger.attempts.of_job(order.job_id))

    def await_verdict(self) -> None:
        """While stopping, stay for the leader's word, or the job is unfinished until we return."""
        with suppress(FedwarrenError):
            while self._last_promised and time.monotonic() < self._runner.stop_by:
                record = self._ledger.jobs.get(self._last_promised)
                if record is None or record.is_settled:
                    return
                time.sleep(VERDICT_POLL_SECONDS)
