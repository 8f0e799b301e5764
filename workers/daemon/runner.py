"""Looks after an attempt while it runs: its lease, its log, its reports and its end."""

import math
import time
from contextlib import suppress

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import SET_ASIDE, STOPPING
from fedwarren.jobs.errors.transport import PEER_ABSENT
from fedwarren.jobs.messaging.messages import JobState, Report
from fedwarren.workers import logs
from fedwarren.workers.daemon.metrics import Metrics
from fedwarren.workers.daemon.replica import Replica
from fedwarren.workers.daemon.supervisor import Supervisor
from fedwarren.workers.execution.orders import Assignment, PhaseUpdate
from fedwarren.workers.ledger.leases import LEASE_SECONDS

REPORT_SECONDS = 1.0


class Runner:
    def __init__(self, replica: Replica, supervisor: Supervisor, metrics: Metrics) -> None:
        self._replica, self._metrics = replica, metrics
        self.supervisor = supervisor
        # Once set, a running attempt has until then to finish.
        self.stop_by = math.inf
        # Whether every party joined the latest attempt.
        self.has_started = False
        self._is_reported = self._is_long = self._has_long_turn = False
        self._began = self._renewed = self._reported = 0.0

    def has_room_for(self, job_id: str) -> bool:
        """Whether a job can run in this slot now. A long one gets a turn, until `end_long_turn`."""
        return not self._replica.ledger.checkpoints.is_long(job_id) or self._take_long_turn()

    def end_long_turn(self) -> None:
        if self._has_long_turn:
            self._has_long_turn = False
            self._replica.long_turns.release()

    def _take_long_turn(self) -> bool:
        turns = self._replica.long_turns
        self._has_long_turn = self._has_long_turn or turns.acquire(blocking=False)
        return self._has_long_turn

    def run(self, assignment: Assignment) -> FedwarrenError | None:
        """Run an attempt, and return why it failed, if it did."""
        self.has_started = self._is_reported = self._is_long = False
        self._began = self._renewed = time.monotonic()
        with self._metrics.busy.track_inprogress(), self._metrics.attempt_seconds.time():
            failure = self.supervisor.run(
                assignment, lambda: self._check(assignment), lambda at: self._note(assignment, at)
            )
        self._metrics.attempts.labels(failure.error.reason.code if failure else "ok").inc()
        if failure is None:
            return None
        error, ledger = failure.error, self._replica.ledger
        if self.has_started or error.reason is not PEER_ABSENT:
            fields = {"code": error.reason.code, "trace": failure.trace, **_about(assignment)}
            logs.warn("attempt-failed", str(error), **fields)
        ledger.attempts.fail(assignment.attempt, error)
        # By our own clock, not by the error: a peer can send any code in any party's name.
        if time.monotonic() > self.stop_by:
            ledger.budgets.excuse(assignment.attempt)
        # The job may have ended, and been tidied up, while this attempt was still writing.
        if (record := ledger.jobs.get(assignment.order.job_id)) and record.state.is_final:
            self._replica.commit.discard_losers(record)
        return error

    def _check(self, assignment: Assignment) -> None:
        now, ledger = time.monotonic(), self._replica.ledger
        if now > self.stop_by:
            raise FedwarrenError(STOPPING)
        if self._is_long and not self._take_long_turn():
            raise FedwarrenError(SET_ASIDE)
        ledger.attempts.check(assignment.attempt)
        if (
            assignment.order.leader == self._replica.name
            and now - self._renewed > LEASE_SECONDS / 6
        ):
            ledger.leases.renew(assignment.attempt)
            self._renewed = now

    def _note(self, assignment: Assignment, progress: PhaseUpdate) -> None:
        order, step, now = assignment.order, assignment.attempt.step, time.monotonic()
        if not self.has_started:
            message = f"Running a {order.job.kind} job from {order.submitter}."
            logs.note("attempt-started", message, job_pid=self.supervisor.pid, **_about(assignment))
        self._is_long = progress.is_long
        if progress.is_new:
            logs.note(
                "phase", f"Phase: {progress.phase}.", phase=progress.phase, **_about(assignment)
            )
        # The longer the work, the rarer the news, so that an unwatched job leaves few messages.
        is_due = now - self._reported > max(REPORT_SECONDS, (now - self._began) / 50)
        is_leader = order.leader == self._replica.name
        if not self.has_started or (is_leader and (is_due or not self._is_reported)):
            shard = f"shard {int(step) + 1} of {order.job.shards}: " if step.isdigit() else ""
            text = shard + progress.phase + (f" {progress.done:.0%}" if progress.done else "")
            text += progress.outlook and f", {progress.outlook}"
            with suppress(FedwarrenError):
                self._replica.outbox.report(order, Report(JobState.RUNNING, progress=text))
                self._is_reported = True
            self._reported = now
        self.has_started = True


def _about(assignment: Assignment) -> dict[str, str]:
    attempt = assignment.attempt
    return {"job_id": attempt.job_id, "step": attempt.step, "attempt": attempt.token}
