"""Runs jobs with all their parties on this machine, through the code that daemons use."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE, DISCLOSURE_REFUSALS, NEVER_STARTED
from fedwarren.jobs.messaging.messages import INBOXES, JobState
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.settings import MemberSettings
from fedwarren.jobs.storage.scratch import scratch_folder
from fedwarren.jobs.submitter.client import JobLike, Submitter, as_job
from fedwarren.jobs.submitter.status import Status
from fedwarren.trial.members import SUBMITTER, Datasets, check_given, create_trial
from fedwarren.workers.execution.fork_server import ForkServer

if TYPE_CHECKING:
    from fedwarren.workers.config.settings import WorkerSettings
    from fedwarren.workers.daemon import Daemon

# Nobody can be away on one machine, so a job that waits this long will wait for ever.
START_SECONDS = 90.0
TIDYING_SECONDS = 2.0

Watch = Callable[[Status], None]


def run(
    job: JobLike,
    datasets: Datasets,
    out: str | PathLike[str],
    *,
    allow: Iterable[str] = (),
    broker: str | None = None,
    format: str = "parquet",
    watch: Watch = lambda status: None,
    fork_server: ForkServer | None = None,
    how_to_allow: str = "--allow {}",
) -> dict[str, Path]:
    """Run one job, and return each party's result folder.

    `how_to_allow` is what the caller's user writes to allow a disclosure.
    """
    job = as_job(job)
    check_given(job, datasets)
    needed = {party: datasets[party] for party in job.parties}
    with LocalFederation(
        needed, out, [job], allow=allow, broker=broker, format=format, fork_server=fork_server
    ) as federation:
        try:
            return federation.run(job, watch)
        except FedwarrenError as error:
            if error.reason in DISCLOSURE_REFUSALS:
                words = how_to_allow.format(error.column)
                error.detail = f"{error.public()} Here, that is you: add `{words}`."
            raise


class LocalFederation:
    """A job process for each party, kept for any number of jobs. Their daemons are threads here.

    `datasets[party][dataset]` is a path, or a dataset's keys. Keys and ledgers are temporary.
    Each dataset's id and labels are those of `jobs`, and its budget is unlimited.
    A caller that has something to do first saves time by starting the `fork_server` before it.
    """

    def __init__(
        self,
        datasets: Datasets,
        out: str | PathLike[str],
        jobs: Iterable[JobLike],
        *,
        allow: Iterable[str] = (),
        broker: str | None = None,
        format: str = "parquet",
        fork_server: ForkServer | None = None,
    ) -> None:
        self._datasets, self._out = datasets, Path(out)
        self._daemons: dict[str, Daemon] = {}
        self._failures: list[BaseException] = []
        with ExitStack() as stack:
            # It goes first, so that its imports overlap ours.
            self._fork_server = fork_server or stack.enter_context(ForkServer())
            from fedwarren.jobs.broker.embedded_server import EmbeddedServer
            from fedwarren.workers.config.settings import WorkerSettings

            folder = stack.enter_context(scratch_folder())
            url = broker or stack.enter_context(EmbeddedServer()).url
            name = f"{SUBMITTER}-{folder.name[-8:]}"
            trial = create_trial(
                folder,
                datasets,
                url,
                list(map(as_job, jobs)),
                allow=allow,
                format=format,
                out=self._out,
                submitter=name,
                is_unlimited=True,
            )
            _make_folder(self._out)
            self._submitter = Submitter(trial.submitter)
            if broker:
                self._remove_queues_later(stack, self._submitter.settings, [name, *datasets])
            stack.enter_context(self._submitter)
            for config in trial.workers.values():
                self._start(stack, WorkerSettings.load(config))
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for daemon in self._daemons.values():
            daemon.stop(0)
        # A daemon that waits for a stuck fork server would never stop.
        if not any(daemon.is_ready.is_set() for daemon in self._daemons.values()):
            self._fork_server.close()
        self._stack.close()

    def run(self, job: JobLike, watch: Watch = lambda status: None) -> dict[str, Path]:
        """Run a job, and return each party's result folder."""
        job = as_job(job)
        check_given(job, self._datasets)
        job_id = self._submitter.submit(job)
        queued_since = time.monotonic()

        def check_and_watch(status: Status) -> None:
            nonlocal queued_since
            if self._failures:
                raise self._failures[0]
            if status.state != JobState.QUEUED:
                queued_since = time.monotonic()
            elif time.monotonic() > queued_since + START_SECONDS:
                self._submitter.cancel(job_id)
                raise FedwarrenError(NEVER_STARTED, party=status.waiting_for)
            # A party that gives no answer here is only starting, or busy.
            watch(replace(status, warnings=()))

        try:
            self._submitter.wait(job_id, check_and_watch)
        except FedwarrenError as error:
            # A daemon that has failed has closed its ledger.
            with suppress(FedwarrenError):
                self._await_tidying(job_id, job.parties)
                self._add_detail(job_id, error)
            raise error from None
        except BaseException:
            with suppress(FedwarrenError):
                self._submitter.cancel(job_id)
                self._await_tidying(job_id, job.parties)
            raise
        return {party: self._out / party / job_id for party in sorted(job.parties)}

    def _start(self, stack: ExitStack, settings: "WorkerSettings") -> None:
        from fedwarren.workers.daemon import Daemon

        daemon = self._daemons[settings.name] = Daemon(settings, self._fork_server)

        def serve() -> None:
            try:
                daemon.serve()
            except Exception as error:
                self._failures.append(error)

        thread = threading.Thread(target=serve, name=f"fedwarren-{settings.name}", daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(daemon.stop, 0)

    def _remove_queues_later(
        self, stack: ExitStack, settings: MemberSettings, members: list[str]
    ) -> None:
        messenger = Messenger(settings)
        messenger.connect()

        def remove() -> None:
            with suppress(FedwarrenError):
                messenger.connect()
                for member in members:
                    for inbox in INBOXES:
                        messenger.broker.remove(messenger.address(member, inbox))
            messenger.close()

        stack.callback(remove)

    def _await_tidying(self, job_id: str, parties: list[str]) -> None:
        """One party's word is enough for a job to have failed. Let the others discard theirs."""
        give_up = time.monotonic() + TIDYING_SECONDS
        for party in parties:
            while not self._failures and time.monotonic() < give_up:
                record = self._daemons[party].replica.ledger.jobs.get(job_id)
                if record and record.is_settled:
                    break
                time.sleep(0.01)

    def _add_detail(self, job_id: str, error: FedwarrenError) -> None:
        """All the data is the caller's, so it may have what the failing party keeps to itself."""
        for party in sorted(self._daemons, key=lambda party: party != error.party):
            for row in self._daemons[party].replica.ledger.attempts.of_job(job_id):
                if row.detail and row.error[0] == error.reason.code and not error.detail:
                    error.detail = f"At {error.party}: {row.detail}"


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        detail = f"Cannot make the folder {out}: {error.strerror}. Choose another for the results."
        raise FedwarrenError(BAD_USAGE, detail) from None
