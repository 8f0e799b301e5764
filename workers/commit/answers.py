"""What a party tells a submitter that asks how its jobs stand."""

import time

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.messaging.messages import (
    FORGOTTEN,
    QUESTIONS,
    Answer,
    JobState,
    Question,
    Report,
    StatusUpdate,
    read_body,
)
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.workers import logs
from fedwarren.workers.ledger.records import Record
from fedwarren.workers.ledger.store import Ledger


def take_question(messenger: Messenger, ledger: Ledger, sealed: bytes) -> None:
    try:
        message = messenger.open(sealed)
        question = read_body(message, QUESTIONS)
        assert isinstance(question, Question)
        answer = _answer(ledger, message.sender, question)
        messenger.announce(message.sender, question.reply_to, message.job_id, answer)
    except FedwarrenError as error:
        logs.warn("question-unanswered", str(error), code=error.reason.code)


def last_word(record: Record, at: float = 0.0) -> Report:
    """The report of a job that has ended, and whose tables are in place if it has any."""
    progress = FORGOTTEN if record.order.is_forgotten else ""
    return Report(record.state, record.error, progress=progress, at=at)


def _answer(ledger: Ledger, asker: str, question: Question) -> Answer:
    """Another submitter's job is answered as one that does not exist."""
    now = time.time()
    statuses, job = {}, b""
    try:
        for job_id in question.job_ids:
            if (record := ledger.jobs.get(job_id)) and record.order.submitter == asker:
                statuses[job_id] = StatusUpdate(_report(record, now), record.order.digest)
                job = record.order.signed if question.with_job else b""
    except FedwarrenError as error:
        return Answer(now, {}, b"", error)
    return Answer(now, statuses, job, None)


def _report(record: Record, now: float) -> Report:
    if record.state == JobState.DONE and not record.is_settled:
        return Report(JobState.RUNNING, progress="committing", at=now)
    if record.state.is_final:
        return last_word(record, now)
    if record.waiting_for:
        return Report(JobState.QUEUED, waiting_for=record.waiting_for, at=now)
    return Report(record.state, at=now)
