import json
from typing import Annotated

import typer

from fedwarren.commands._options import AsJson, SubmitterConfig
from fedwarren.jobs.submitter.client import Submitter
from fedwarren.jobs.terminal import print_table, say


def command(
    config: SubmitterConfig,
    job_id: Annotated[str | None, typer.Argument(help="Leave it out to list every job.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show how jobs stand, and for whom they wait."""
    with Submitter(config) as submitter:
        statuses = submitter.statuses() if job_id is None else [submitter.status(job_id)]
    if as_json:
        listed = [status.as_json() for status in statuses]
        print(json.dumps(listed if job_id is None else listed[0]))
    elif job_id is None:
        rows = [[s.job_id, s.describe(), s.error and s.error.public()] for s in statuses]
        print_table([["JOB", "STATE", "ERROR"], *rows])
    else:
        print(f"{job_id}: {statuses[0].describe()}")
        parties = statuses[0].as_json()["parties"]
        print_table(["", name, each["state"], each["error"]] for name, each in parties.items())
        if (error := statuses[0].error) and error.detail:
            say(error.detail)
