"""Reads a party's results back."""

from os import PathLike
from pathlib import Path

from workers.settings import WorkerSettings
from workers.tables.results import Results, open_results


def worker_results(config: str | PathLike[str], job_id: str) -> Results:
    """A job's tables and run.json, from wherever a worker.yaml stores them, SQL included."""
    settings = WorkerSettings.load(Path(config))
    return open_results(settings.results, settings.name).read(job_id)
