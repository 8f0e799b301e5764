"""The Python client: a submitter that can also read its own organisation's results."""

from os import PathLike
from pathlib import Path

from jobs.submitter import Submitter
from workers.settings import WorkerSettings
from workers.tables.results import Results, open_results, read_results


class Client(Submitter):
    def results(self, job_id: str, party: str) -> Results:
        """A party's tables and run.json, from the folder that the config's `results` names."""
        return read_results(self.result_folder(job_id, party))


def worker_results(config: str | PathLike[str], job_id: str) -> Results:
    """A job's tables and run.json, from wherever a worker.yaml stores them, SQL included."""
    settings = WorkerSettings.load(Path(config))
    return open_results(settings.results, settings.name).read(job_id)
