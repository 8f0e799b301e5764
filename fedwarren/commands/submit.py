import shlex
import time
from typing import Annotated

import typer

from fedwarren.commands._options import JobFile, SubmitterConfig
from fedwarren.jobs.submitter.client import Submitter
from fedwarren.jobs.terminal import ProgressLine, say


def command(
    job: JobFile,
    config: SubmitterConfig,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until the job ends.")] = False,
    job_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Your own id. The same job runs once under it.")
    ] = None,
) -> None:
    """Enqueue a job for running workers, and print its id."""
    start = time.monotonic()
    with Submitter(config) as submitter:
        job_id = submitter.submit(job, job_id, lambda job_id: print(job_id, flush=True))
        if not wait:
            return
        try:
            with ProgressLine() as progress:
                status = submitter.wait(job_id, lambda status: progress.show(status.describe()))
        except KeyboardInterrupt:
            cancel = shlex.join(["fedwarren", "cancel", job_id, "--config", str(config)])
            say(f"The job goes on. To stop it: {cancel}")
            raise
        say(f"Done at {', '.join(status.parties)} in {time.monotonic() - start:.1f} s.")
        if status.progress:
            say(f"It ran earlier, and its tables have since been {status.progress}.")
        if submitter.settings.results:
            for party in status.parties:
                if (folder := submitter.result_folder(job_id, party)).is_dir():
                    say(f"  {folder.resolve()}")
