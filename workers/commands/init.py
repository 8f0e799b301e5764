from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from jobs.terminal import say
from workers.cli import Allow, Data, Format, Read, parse_datasets


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it.")],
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
    from workers.trial import create_trial

    datasets = parse_datasets(data, read)
    trial = create_trial(
        folder, datasets, broker, allow=allow or [], format=format, federation=federation
    )
    say("Start each party's worker, then submit a job:")
    for config in trial.workers.values():
        say(f"  fedwarren worker {quote(str(config))}")
    say(f"  fedwarren submit JOB --config {quote(str(trial.submitter))} --wait")
