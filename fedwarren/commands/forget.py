from pathlib import Path
from typing import Annotated

import typer

from fedwarren.jobs.settings import is_workers_file
from fedwarren.jobs.terminal import say


def command(
    config: Annotated[Path, typer.Argument(help="A worker.yaml or submitter.yaml.")], job_id: str
) -> None:
    """Delete this member's tables and ids of a job that has ended. Its audit trail stays."""
    if is_workers_file(config):
        from fedwarren.workers.commit.forgetting import forget_job
        from fedwarren.workers.config.settings import WorkerSettings

        forget_job(WorkerSettings.load(config), job_id)
    else:
        from fedwarren.jobs.submitter.client import Submitter

        with Submitter(config) as submitter:
            submitter.forget(job_id)
    say(f"{job_id} is forgotten here. Each other member forgets it for itself.")
