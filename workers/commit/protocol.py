"""Two-phase commit: every party's tables appear, all from one attempt, or nobody's do.

1. `promise`, then `vote`: each party stages its tables out of sight, records that in its ledger,
   and tells the leader. From then on a follower cannot end the job by itself.
2. `decide`: with every vote in, the leader records the winning attempt. Until then it may `abort`.
3. `settle`: the leader sends its verdict, commits, and reports to the submitter.
4. `accept_verdict`: each follower records the verdict, and settles in turn.

The ledger lets a job end only once, and the end is recorded before anything acts on it. So a
replica that dies, or a message that is lost, only makes someone settle again.

A ledger that was restored from a backup may lack an end. Committed tables, or the verdict of a
party that has them, prove that the job was done: see `recover`.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import TABLES_LOST
from fedwarren.jobs.messaging.messages import Verdict, Wake
from fedwarren.jobs.messaging.order import Order
from fedwarren.workers import logs
from fedwarren.workers.commit.answers import last_word
from fedwarren.workers.commit.outbox import Outbox
from fedwarren.workers.ledger.attempts import FINISH, WHOLE, Attempt
from fedwarren.workers.ledger.records import Record
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.tables.results.store import ResultStore, Run

if TYPE_CHECKING:
    from fedwarren.workers.mpc.channel import Parties
    from fedwarren.workers.protocols.steps import Outcome
    from fedwarren.workers.tables.results.store import DescribeRun


def promise(
    ledger: Ledger,
    results: ResultStore,
    attempt: Attempt,
    outcome: "Outcome",
    describe: "DescribeRun",
    inputs: dict[str, str],
) -> None:
    """In the job process: stage the tables and bind this party to them, if the job is open."""
    record = ledger.jobs.get(attempt.job_id)
    origin = {"attempt": attempt.token, **(_origin(record.order) if record else {})}
    try:
        results.stage(
            attempt.job_id, attempt.token, outcome.tables, lambda at: describe(at) | origin
        )
        ledger.attempts.promise(attempt, inputs, outcome.disclosed)
    except FedwarrenError:
        with suppress(FedwarrenError):
            results.discard(attempt.job_id, attempt.token)
        raise


def vote(parties: "Parties", leader: str) -> None:
    """In the job process: say that this step's result is kept. The leader waits for every vote."""
    if parties.name != leader:
        parties.channels[leader].send_value("kept", True)
        return
    for channel in parties.channels.values():
        channel.receive_value("kept", bool)


def _origin(order: Order) -> Run:
    """The fields of run.json that tell one job from another of the same id."""
    return {"digest": order.digest.hex(), "federation": order.federation}


class Commit:
    """The daemon's part. A job ends by `decide`, `abort`, `accept_verdict` or `recover`."""

    def __init__(self, ledger: Ledger, results: ResultStore, outbox: Outbox) -> None:
        self._name = outbox.name
        self._ledger, self._results, self._outbox = ledger, results, outbox

    def decide(self, order: Order, attempt: Attempt) -> None:
        """At the leader: let this last attempt win, if it holds its lease and is in time."""
        self._ledger.leases.complete(order, attempt)
        self.settle(order.job_id)

    def abort(self, order: Order, error: FedwarrenError) -> None:
        """End a job without a result. A follower that has promised can only ask the leader to."""
        if self.recover(order):
            return
        if self._ledger.jobs.give_up(order, error):
            self.settle(order.job_id)
        elif self._name != order.leader:
            self._outbox.tell_leader(order, error)

    def accept_verdict(self, order: Order, verdict: Verdict) -> None:
        """End the job as the leader did. A leader hears this only if its ledger was restored."""
        jobs, job_id = self._ledger.jobs, order.job_id
        if jobs.add(order).state.is_final:
            if self._name == order.leader:
                return
        elif verdict.error:
            if self.recover(order):
                return
            jobs.accept_verdict(job_id, verdict.error)
        elif not jobs.accept_verdict(job_id, verdict.attempt) and not self._restore_end(
            order, verdict.attempt
        ):
            jobs.accept_verdict(job_id, FedwarrenError(TABLES_LOST))
        self.settle(job_id, is_known_to_leader=True)

    def recover(self, order: Order) -> bool:
        """Whether the job's tables are already committed here. If so, it is settled as done."""
        try:
            is_done = self._restore_end(order)
        except FedwarrenError:
            return False  # A job must be able to fail for want of a place for its results.
        if is_done:
            self.settle(order.job_id)
        return is_done

    def look_into(self, job_id: str) -> None:
        """At the start, for a job that was under way: the ledger may be a backup, and it over."""
        record = self._ledger.jobs.get(job_id)
        if record and not record.state.is_final and not self.recover(record.order):
            self._outbox.send(record.order.leader, job_id, Wake(record.order.signed))

    def _restore_end(self, order: Order, winner: str | None = None) -> bool:
        """Record the job as done, if its tables are committed or those of `winner` are staged."""
        run = self._results.find(order.job_id, winner)
        if run is None or not _origin(order).items() <= run.items():
            return False
        step = WHOLE if run["job"]["shards"] == 1 else FINISH
        self._ledger.jobs.restore_end(order.job_id, run["attempt"], step, run["disclosed"])
        return True

    def settle(self, job_id: str, *, is_known_to_leader: bool = False) -> None:
        """If the job has ended, act on that and tell everyone. It is safe to repeat."""
        record = self._ledger.jobs.get(job_id)
        if record is None or not record.state.is_final:
            return
        order = record.order
        verdict = Verdict(order.signed, record.winner or "", record.error)
        if self._name == order.leader:
            self._outbox.tell_followers(order, verdict)
        elif record.error and not is_known_to_leader:
            self._outbox.tell_leader(order, record.error)
        elif not is_known_to_leader:
            self._outbox.send(order.leader, job_id, verdict)
        if record.winner and not record.is_settled and not order.is_forgotten:
            self._results.commit(job_id, record.winner)
        self._outbox.report(order, last_word(record))
        self.discard_losers(record)
        if not record.is_settled:
            self._ledger.jobs.note_settled(job_id)
            code = record.error and record.error.reason.code
            message = str(record.error or "The job is done, and its tables are committed.")
            logs.note(f"job-{record.state}", message, job_id=job_id, code=code)

    def discard_losers(self, record: Record) -> None:
        """Remove the tables that an ended job's other attempts staged."""
        job_id = record.order.job_id
        for row in self._ledger.attempts.of_job(job_id):
            if row.step in (WHOLE, FINISH) and row.attempt != record.winner:
                self._results.discard(job_id, row.attempt)
