"""Real worker processes on a real broker, for tests and benchmarks. Nothing here needs pytest."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pandas as pd
import yaml

from fedwarren.jobs.submitter.client import Submitter, as_job
from fedwarren.trial.members import NO_LIMITS, create_trial
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger.audit import read_trail
from fedwarren.workers.ledger.store import Ledger
from tests.support.forked import can_fork, fork_command
from tests.support.workloads import assert_pooled_answer

COMMAND = [sys.executable, "-m", "fedwarren"]
PATIENCE = 120
# Benchmarks start each command as a user would, since they time that too.
IN_TESTS = "PYTEST_VERSION" in os.environ
RULE = {"columns": "all", "id": "id", "labels": ["bad"]}


def fedwarren(*arguments, timeout=PATIENCE, forked=IN_TESTS, **options):
    """Run the command, and return the finished process with its output as text.

    With options for `subprocess.run`, it always gets an interpreter of its own.
    """
    arguments = list(map(str, arguments))
    if options or not (forked and can_fork()):
        command = [*COMMAND, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder, "stdout"), Path(folder, "stderr")
        process = fork_command(arguments, *streams)
        try:
            code = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, code, *map(Path.read_text, streams))


def wait_until(condition, seconds=PATIENCE, every=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come true in {seconds} s")
        time.sleep(every)
    return found


def headline(status):
    """What `status` says of a job, before any warnings."""
    return status.describe().partition(". ")[0]


def save_tables(folder, tables):
    """`tables[party][dataset]` with each DataFrame replaced by a Parquet file of it."""
    folder.mkdir(parents=True, exist_ok=True)
    saved = {party: dict(datasets) for party, datasets in tables.items()}
    for party, datasets in saved.items():
        for name, table in datasets.items():
            if isinstance(table, pd.DataFrame):
                datasets[name] = folder / f"{party}-{name}.parquet"
                table.to_parquet(datasets[name], index=False)
    return saved


class Worker:
    """One `fedwarren worker` process."""

    def __init__(self, config, log, arguments=(), forked=IN_TESTS, constants=(), **options):
        self.log = log
        with log.open("wb") as file:
            arguments = ["worker", str(config), *arguments]
            if forked and can_fork() and not options:
                self.process = fork_command(arguments, os.devnull, log, constants)
            else:
                self.process = subprocess.Popen([*COMMAND, *arguments], stderr=file, **options)

    def events(self, name=None, **fields):
        """The lines of its log so far, as dicts."""
        lines = self.log.read_text().split("\n")[:-1]
        events = [json.loads(line) for line in lines if line.startswith("{")]
        wanted = {**fields, "event": name} if name else fields
        return [event for event in events if wanted.items() <= event.items()]

    def wait_for(self, name, **fields):
        def find():
            found = self.events(name, **fields)
            if not found and self.process.poll() is not None:
                raise RuntimeError(f"The worker has ended:\n{self.log.read_text()[-3000:]}")
            return found

        return wait_until(find)[0]

    def health(self):
        """What /health says, at a worker that has a monitor."""
        port = self.wait_for("monitor-on")["port"]
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().read().decode().strip()

    def job_pid(self):
        """The job process that was last started or put to work, if any."""
        pids = [event["job_pid"] for event in self.events() if "job_pid" in event]
        return pids[-1] if pids else None

    def kill_job_process(self):
        """SIGKILL, as the kernel does when memory runs out. Return whether there was one."""
        # Once killed it stays a zombie, and keeps its id, until the worker starts another.
        if pid := self.job_pid():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return bool(pid)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(PATIENCE)


class Federation:
    """What `fedwarren init` makes, and the workers started on it. Use it as a context manager.

    `tables[party][dataset]` is a DataFrame, a path or a dataset's keys. Without `jobs` to take
    roles from, every dataset has those of `workloads`: the id `id` and the label `bad`.
    With `forked`, workers and commands start from a process that has their code loaded, and
    workers take the `constants` of `fork_command`.
    Budgets are unlimited.
    """

    def __init__(self, folder, tables, broker, jobs=(), forked=IN_TESTS, **options):
        self.folder, self._forked = Path(folder), forked
        self.frames, self.constants = tables, {}
        self.data = save_tables(self.folder / "data", tables)
        trial = create_trial(
            self.folder, self.data, broker, list(map(as_job, jobs)), is_unlimited=True, **options
        )
        self.configs, self.submitter_config = trial.workers, trial.submitter
        self.submitter = Submitter(trial.submitter)
        self.workers = {party: [] for party in self.configs}
        for party, own in self.data.items() if not jobs else []:
            self.configure(party, {"datasets": dict.fromkeys(own, RULE | {"budget": NO_LIMITS})})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.submitter.close()
        for worker in self.running():
            worker.kill()

    def reopen_submitter(self):
        """Disconnect `submitter`, so that it takes none of a command's news from the broker."""
        self.submitter.close()
        self.submitter = Submitter(self.submitter_config)

    def configure(self, party, policy=(), **fields):
        """Replace fields of a party's config and of its policy, for workers started later."""
        config = yaml.safe_load(self.configs[party].read_text()) | fields
        config["policy"].update(policy)
        self.configs[party].write_text(yaml.safe_dump(config))

    def launch(self, party, *arguments, **options):
        log = self.folder / party / f"worker-{len(self.workers[party])}.log"
        self.workers[party].append(
            Worker(self.configs[party], log, arguments, self._forked, self.constants, **options)
        )
        return self.workers[party][-1]

    def start(self, *parties):
        """Start a replica for each name given, or for every party, and wait until all are ready."""
        workers = [self.launch(party) for party in parties or self.configs]
        for worker in workers:
            worker.wait_for("ready")
        return workers

    def running(self, *parties):
        workers = [worker for party in parties or self.workers for worker in self.workers[party]]
        return [worker for worker in workers if worker.process.poll() is None]

    def job_file(self, job):
        path = self.folder / f"job-{time.monotonic_ns()}.json"
        path.write_text(json.dumps(job))
        return path

    def command(self, *arguments, **options):
        """Run `submit`, `status` or `cancel` with this federation's submitter."""
        self.reopen_submitter()
        return fedwarren(
            *arguments, "--config", self.submitter_config, forked=self._forked, **options
        )

    def run(self, job, job_id=None):
        """Submit a job, wait until it is done, and return its id."""
        return self.submitter.wait(self.submitter.submit(job, job_id)).job_id

    def result_folder(self, party, job_id):
        return self.folder / "results" / party / job_id

    def tables(self, party, job_id):
        files = self.result_folder(party, job_id).glob("*.parquet")
        return {path.stem: pd.read_parquet(path) for path in files}

    def assert_done(self, job, job_id):
        """Check that every party committed the pooled answer, from one and the same attempt."""
        winners = set()
        for party in job["parties"]:
            with self.ledger(party) as ledger:
                winners.add(ledger.jobs.get(job_id).winner)
            assert (self.result_folder(party, job_id) / "run.json").exists()
        assert len(winners) == 1 and None not in winners
        assert_pooled_answer(job, self.frames, lambda party: self.tables(party, job_id))

    def assert_all_or_nothing(self, job, job_id):
        """Check an ended job's results at every party, and return its state."""
        state = self.submitter.status(job_id).state
        wait_until(lambda: not list((self.folder / "results").glob(f"*/.{job_id}.*")))
        if state == "done":
            self.assert_done(job, job_id)
        else:
            assert state == "failed", f"{job_id} is {state}"
            assert not any(self.result_folder(party, job_id).exists() for party in job["parties"])
        return state.value

    def has_staged(self, party, job_id):
        with self.ledger(party) as ledger:
            return any(row.staged for row in ledger.attempts.of_job(job_id))

    def files(self, party):
        """Every file among a party's results, staged ones too."""
        return [path for path in (self.folder / "results" / party).rglob("*") if path.is_file()]

    def ledger(self, party):
        return closing(Ledger(WorkerSettings.load(self.configs[party]).ledger_place, party))

    def history(self, party, job_id=None):
        return read_trail(WorkerSettings.load(self.configs[party]).ledger_place, party, job_id)
