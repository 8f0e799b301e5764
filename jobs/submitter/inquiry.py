"""Asks running workers how a submitter's jobs stand in their ledgers."""

import queue
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import UNKNOWN_CERTIFICATE, UNROUTABLE
from fedwarren.jobs.messaging.clocks import wrong_clock
from fedwarren.jobs.messaging.messages import MAX_JOBS_ASKED, Answer, Question
from fedwarren.jobs.messaging.messenger import Messenger

# How long a party may take to answer. One whose worker is not running is not waited for.
ANSWER_SECONDS = 3.0

HAS_LEFT = (UNKNOWN_CERTIFICATE, UNROUTABLE)


class Reply(NamedTuple):
    party: str
    answer: Answer
    warnings: list[str]  # on what may keep the party from running jobs


def ask(
    messenger: Messenger, job_ids: Mapping[str, Sequence[str]], *, with_job: bool = False
) -> Iterator[Reply]:
    """Ask each party about its `job_ids`, and give the answers as they come."""
    inbox, asked_at = secrets.token_hex(16), time.time()
    arrivals: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    # By party, and the number of its question. Each of a party's replicas answers.
    awaited: set[tuple[str, str]] = set()
    place = messenger.address(messenger.name, inbox)
    with closing(messenger.broker.subscribe(place, arrivals.put)):
        for party, ids in job_ids.items():
            for start in range(0, len(ids), MAX_JOBS_ASKED):
                question = Question(inbox, list(ids[start : start + MAX_JOBS_ASKED]), with_job)
                try:
                    messenger.announce(party, question.INBOX, f"{inbox}-{start}", question)
                    awaited.add((party, f"{inbox}-{start}"))
                except FedwarrenError as error:
                    if error.reason not in HAS_LEFT:
                        raise
        give_up = time.monotonic() + ANSWER_SECONDS
        while awaited and (left := give_up - time.monotonic()) > 0:
            with suppress(queue.Empty, FedwarrenError):
                message = messenger.open(arrivals.get(timeout=left))
                if message.type == Answer.TYPE and (message.sender, message.job_id) in awaited:
                    answer = Answer.decode(message.body)
                    awaited.remove((message.sender, message.job_id))
                    trouble = answer.error.public(message.sender) if answer.error else None
                    clock = wrong_clock(message.sender, answer.at, asked_at, time.time())
                    yield Reply(message.sender, answer, list(filter(None, [trouble, clock])))
                    give_up = time.monotonic() + ANSWER_SECONDS
