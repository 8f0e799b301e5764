"""How a job stands: what the submitter makes of its parties' reports."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from fedwarren.jobs.errors import Fault, FedwarrenError
from fedwarren.jobs.errors.service import RAN_TOO_LONG, TIMED_OUT
from fedwarren.jobs.messaging.messages import FORGOTTEN, JobState, Report
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.spec.remedies import with_remedy

# The name under which a submitter notes, among the reports, that it has withdrawn a job.
OWN_WORD = ""


@dataclass(frozen=True)
class Status:
    """A job as its submitter sees it."""

    job_id: str
    state: JobState
    parties: dict[str, Report]
    error: FedwarrenError | None = None
    waiting_for: str | None = None
    progress: str = ""
    # Sentences on what may hold the job up, from the parties' latest answers.
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, order: Order, heard: Mapping[str, Report], now: float) -> Self:
        """`heard` is in order of arrival. Time alone ends no job: a silent one may be done."""
        reports = {name: heard.get(name, Report(JobState.QUEUED)) for name in order.parties}
        leader = reports[order.leader]
        unfinished = [name for name, each in reports.items() if each.state != JobState.DONE]
        if not unfinished:
            forgetful = [name for name, each in reports.items() if each.progress == FORGOTTEN]
            progress = f"forgotten at {' and '.join(forgetful)}" if forgetful else ""
            return cls(order.job_id, JobState.DONE, reports, progress=progress)
        if len(unfinished) < len(reports):
            if lost := next((each.error for each in reports.values() if each.error), None):
                return cls(order.job_id, JobState.FAILED, reports, lost)
            # It is decided, and the rest commit as soon as they can, however late.
            return cls(order.job_id, JobState.RUNNING, reports, None, unfinished[0], "committing")

        if error := next((each.error for each in heard.values() if each.error), None):
            if error.reason.fault == Fault.REFUSED:
                error = with_remedy(error, order.job, order.leader)
            # A job that ends at one party can finish at none.
            ended = Report(JobState.after(error), error)
            reports = {name: each if each.error else ended for name, each in reports.items()}
            return cls(order.job_id, ended.state, reports, error)
        if now > order.deadline:
            return cls(order.job_id, leader.state, reports, None, order.leader, "overdue")
        if withdrawn := heard.get(OWN_WORD):
            return cls(order.job_id, leader.state, reports, None, order.leader, withdrawn.progress)
        if leader.state == JobState.RUNNING:
            return cls(order.job_id, JobState.RUNNING, reports, progress=leader.progress)
        reports = {name: replace(each, state=JobState.QUEUED) for name, each in reports.items()}
        return cls(order.job_id, JobState.QUEUED, reports, None, leader.waiting_for or order.leader)

    @property
    def is_decided(self) -> bool:
        return any(report.state.is_final for report in self.parties.values())

    @property
    def ran_out_of_time(self) -> bool:
        return self.error is not None and self.error.reason in (TIMED_OUT, RAN_TOO_LONG)

    def describe(self) -> str:
        waiting = self.waiting_for and f"waiting for {self.waiting_for}"
        state = ", ".join(filter(None, [self.state, self.progress, waiting]))
        return f"{state}. {' '.join(self.warnings)}" if self.warnings else state

    def as_json(self) -> dict[str, Any]:
        return {
            "job_id": self.job_id,
            "state": self.state,
            "error": self.error and self.error.public(),
            "waiting_for": self.waiting_for,
            "warnings": list(self.warnings),
            "parties": {
                name: {"state": each.state, "error": each.error and each.error.public(name)}
                for name, each in self.parties.items()
            },
        }
