"""Finds out how jobs stand, by asking their parties, and withdraws those that must end."""

import time
from contextlib import suppress
from dataclasses import replace

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.messaging.messages import Cancel, JobState
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.submitter.inbox import Inbox
from fedwarren.jobs.submitter.inquiry import HAS_LEFT, ask
from fedwarren.jobs.submitter.journal import Journal
from fedwarren.jobs.submitter.status import OWN_WORD, Status

# How long to wait for a party's word that a job has ended, and for one that has never answered.
LAST_WORD_SECONDS, FIRST_WORD_SECONDS = 10.0, 1.0
# Reports can be lost, so whoever waits also asks this often.
ASK_SECONDS = 1.0

NO_ANSWER = (
    "No worker of {} answers: it is stopped, its line to the broker is down or silent, "
    "or it does not trust this submitter. Try `fedwarren check`."
)


class Tracker:
    """Methods that reach the parties need the messenger to be connected."""

    def __init__(self, messenger: Messenger, journal: Journal, inbox: Inbox) -> None:
        self._messenger, self._journal, self._inbox = messenger, journal, inbox
        # What each party warned of when it was last asked, or None if it gave no answer.
        self._warnings: dict[str, list[str] | None] = {}

    def status(self, job_id: str) -> Status:
        """By what is known already."""
        status = self._journal.status(job_id)
        if status.state.is_final and not status.ran_out_of_time:
            return status
        needed = [party for party, each in status.parties.items() if each.state != JobState.DONE]
        warnings = [line for party in needed for line in self._warnings_on(party)]
        return replace(status, warnings=tuple(warnings))

    def has_ended(self, job_id: str) -> bool:
        """By the parties' word. A migrated journal may hold an end that is only its own."""
        reports = self._journal.reports(job_id)
        is_told = any(each.state.is_final for name, each in reports.items() if name != OWN_WORD)
        return is_told and self._journal.status(job_id).state.is_final

    def is_silent(self, order: Order) -> bool:
        """Whether no party has ever spoken of this job, and none is there to answer."""
        answered = [party for party, lines in self._warnings.items() if lines is not None]
        return {*self._journal.reports(order.job_id), *answered}.isdisjoint(order.parties)

    def find(self, job_id: str) -> Order | None:
        """A job that this submitter sent from another machine, if a running party has it."""
        keyring, federation = self._messenger.keyring, self._messenger.federation
        questions = {name: [job_id] for name in keyring.names}
        for reply in list(ask(self._messenger, questions, with_job=True)):
            with suppress(FedwarrenError):
                order = Order.verify(keyring, reply.answer.job, federation, is_own=True)
                if order.job_id == job_id:
                    return self._journal.add(order)
        return None

    def ask(self, job_ids: list[str]) -> None:
        """Note what the running parties of these jobs say of them."""
        digests: dict[str, dict[str, bytes]] = {}
        for order in map(self._journal.order, job_ids):
            for party in order.parties:
                digests.setdefault(party, {})[order.job_id] = order.digest
        if not digests:
            return
        warnings = self._warnings | dict.fromkeys(digests)
        for reply in ask(self._messenger, {name: list(own) for name, own in digests.items()}):
            warnings[reply.party] = reply.warnings
            for job_id, update in reply.answer.statuses.items():
                if update.digest == digests[reply.party].get(job_id):
                    self._journal.note_answer(job_id, reply.party, update.report)
        self._warnings = warnings

    def refresh(self, job_ids: list[str]) -> None:
        """Read the news, ask about open jobs, and withdraw those that ran out of time unheard."""
        self._inbox.catch_up()
        still_open = [id for id in job_ids if not self.has_ended(id)]
        self.ask(still_open)
        unheard = [self._journal.order(id) for id in still_open if not self._journal.reports(id)]
        if overdue := [order for order in unheard if time.time() > order.deadline]:
            self.withdraw(overdue, timed_out=True)

    def withdraw(self, orders: list[Order], *, timed_out: bool) -> None:
        """Tell every party to end these jobs, and wait a little for one to say how each ended."""
        for order in orders:
            for party in order.parties:
                try:
                    self._messenger.tell(party, order.job_id, Cancel(order.signed, timed_out))
                except FedwarrenError as error:
                    # A party that has left must not keep its old jobs from being listed.
                    if not timed_out or error.reason not in HAS_LEFT:
                        raise
            self._journal.note_withdrawn(order.job_id, "overdue" if timed_out else "cancelling")
        sent = asked = time.monotonic()
        while orders := [each for each in orders if not self.status(each.job_id).is_decided]:
            is_silent = all(map(self.is_silent, orders))
            if time.monotonic() > sent + (FIRST_WORD_SECONDS if is_silent else LAST_WORD_SECONDS):
                return
            if time.monotonic() > asked + ASK_SECONDS:
                self.ask([order.job_id for order in orders])
                asked = time.monotonic()
            self._inbox.wait_for_news()

    def _warnings_on(self, party: str) -> list[str]:
        warnings = self._warnings.get(party, [])
        return [NO_ANSWER.format(party)] if warnings is None else warnings
