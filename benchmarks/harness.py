"""Times a case as a user meets it: `submit --wait` to running workers, from files to files."""

import json
import os
import platform
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.cases import Case
from benchmarks.slow_link import SlowLink
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.config.settings import WorkerSettings
from tests.support.federation import Federation, fedwarren
from tests.support.rabbitmq import RabbitNode

PATIENCE = 3600
MEGABITS = 100


@dataclass(frozen=True)
class Timing:
    # Each run's wall time. The first is also the first job after the workers started.
    runs: list[float]
    # The first party's run.json from each run.
    records: list[dict[str, Any]]
    # The most memory that any worker's processes held, added up, where Linux tells.
    gigabytes: float

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)

    @property
    def megabytes(self) -> float:
        return (self.records[0]["bytes_sent"] + self.records[0]["bytes_received"]) / 1e6

    def phase(self, name: str) -> float:
        return statistics.median(record["phases"][name] for record in self.records)


@contextmanager
def private_broker() -> Iterator[str]:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    with RabbitNode() as node:
        yield node.url


@contextmanager
def running(case: Case, broker: str, on_line: bool = False) -> Iterator[Federation]:
    """Workers for the case. `on_line`, each has its own line, and any two are 40 ms apart."""
    with tempfile.TemporaryDirectory(prefix="fedwarren-benchmark-") as folder, ExitStack() as lines:
        sources = case.files or store(case, Path(folder))
        allow = [
            Disclosure.TRANSFORMED_DISTANCES,
            Disclosure.NEIGHBOURS,
            Disclosure.SINGLE_FEATURES,
        ]
        with Federation(folder, sources, broker, [case.job], allow=allow) as federation:
            for party in case.frames if on_line else ():
                line = lines.enter_context(SlowLink(broker, 0.020, MEGABITS))
                federation.configure(party, broker=line.url)
            federation.start()
            yield federation


def measure(
    case: Case, broker: str, repeat: int = 1, on_line: bool = False, keep_alignment: bool = False
) -> Timing:
    runs, records = [], []
    with running(case, broker, on_line) as federation:
        arguments = [federation.job_file(case.job), "--config", federation.submitter_config]
        job_ids, first = [], min(case.frames)
        for _ in range(repeat):
            seconds, output = timed_command("submit", *arguments, "--wait")
            runs.append(seconds)
            job_ids.append(output.strip())
            if not keep_alignment:
                _drop_alignments(federation.configs[first])
        peak = max(_peak_bytes(worker.process.pid) for worker in federation.running())
        for job_id in job_ids:
            case.check(case.job, case.frames, lambda party, id=job_id: federation.tables(party, id))
            records.append(
                json.loads((federation.result_folder(first, job_id) / "run.json").read_text())
            )
    return Timing(runs, records, peak / 1e9)


def _drop_alignments(config: Path) -> None:
    """So that the next job aligns too. `forget` would take the tables before they are checked."""
    with closing(sqlite3.connect(WorkerSettings.load(config).ledger_place)) as ledger, ledger:
        ledger.execute("DELETE FROM fedwarren_alignments")


def timed_command(*arguments: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = fedwarren(*arguments, timeout=PATIENCE)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr)
    return seconds, done.stdout


def store(case: Case, folder: Path) -> dict[str, dict[str, Any]]:
    """Save the case's tables, and return each dataset as a worker's config would name it."""
    return {
        party: {
            name: _save(frame, folder / f"{party}-{name}.{case.stored_as}")
            for name, frame in own.items()
        }
        for party, own in case.frames.items()
    }


def print_row(cells: Sequence[object], *, is_header: bool = False) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if is_header:
        print("|" + "---|" * len(cells))


def _save(frame: pd.DataFrame, path: Path) -> Path | dict[str, str]:
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database:
            frame.to_sql("input", database, index=False)
        return {"url": f"sqlite:///{path}", "query": "SELECT * FROM input"}
    (frame.to_csv if path.suffix == ".csv" else frame.to_parquet)(path, index=False)
    return path


def _peak_bytes(pid: int) -> int:
    """The high-water marks of a process and its descendants. Shared pages count for each."""
    process = Path("/proc", str(pid))
    if not process.exists():
        return 0
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    children = " ".join(path.read_text() for path in process.glob("task/*/children")).split()
    own = int(status.get("VmHWM", "0").split()[0]) * 1024
    return own + sum(_peak_bytes(int(child)) for child in children)
