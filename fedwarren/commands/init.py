from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from fedwarren.commands._options import Allow, Data, Format, Read, parse_datasets
from fedwarren.jobs.terminal import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it.")],
    job: Annotated[
        list[Path],
        typer.Option("--job", metavar="JOB", help="A job whose id and label to allow. Repeat it."),
    ],
    data: Data,
    broker: Annotated[str, typer.Option(metavar="URL", help="RabbitMQ's amqp:// or amqps:// URL.")],
    allow: Allow = None,
    read: Read = None,
    format: Format = "parquet",
    federation: Annotated[
        str | None, typer.Option(help="Keeps its queues apart from others'. Random by default.")
    ] = None,
) -> None:
    """Set up a trial federation on this machine: keys, and configs for workers and a submitter."""
    from fedwarren.jobs.submitter.client import as_job
    from fedwarren.trial.members import create_trial

    datasets, jobs = parse_datasets(data, read), list(map(as_job, job))
    trial = create_trial(
        folder, datasets, broker, jobs, allow=allow or [], format=format, federation=federation
    )
    say("Start each party's worker, then submit a job:")
    for config in trial.workers.values():
        say(f"  fedwarren worker {quote(str(config))}")
    for path in job:
        say(f"  fedwarren submit {quote(str(path))} --config {quote(str(trial.submitter))} --wait")
    used = {(party, name) for each in jobs for party in each.parties for name in each.datasets}
    for party, own in datasets.items():
        for name in own:
            if (party, name) not in used:
                say(f"No `--job` uses {party}:{name}, so that party's policy does not offer it.")
