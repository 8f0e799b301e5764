import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from fedwarren.commands._options import Allow, Data, Format, JobFile, Read, parse_datasets
from fedwarren.jobs.terminal import ProgressLine, counted, say
from fedwarren.workers.execution.fork_server import ForkServer


def command(
    job: JobFile,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Results go to DIR/PARTY/JOB-ID.")],
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this RabbitMQ, not the embedded broker.")
    ] = None,
    allow: Allow = None,
    read: Read = None,
    format: Format = "parquet",
) -> None:
    """Run one job with all its parties on this machine, and print its id."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with ForkServer() as fork_server, ProgressLine() as progress:
        from fedwarren.trial.federation import run
        from fedwarren.workers.tables.results import describe_tables, read_run
        from fedwarren.workers.tables.results.summary import summarise

        folders = run(
            job,
            parse_datasets(data, read),
            out,
            allow=allow or [],
            broker=broker,
            format=format,
            watch=lambda status: progress.show(status.describe()),
            fork_server=fork_server,
        )
    runs = {party: read_run(path) for party, path in folders.items()}
    print(next(iter(runs.values()))["job_id"], flush=True)
    seconds = max(each["seconds"] for each in runs.values())
    sent = sum(each["bytes_sent"] for each in runs.values())
    say(f"Done in {seconds:.2f} s, with {sent / 1e6:,.2f} MB sent between the parties.")
    for party, each in runs.items():
        say(f"{party} used {counted(each['rows'], 'row')}, and has {describe_tables(each)}")
        for line in [*summarise(each), folders[party]]:
            say(f"  {line}")
    say("Each run.json says what was disclosed. `fedwarren report FOLDER` draws a report.")
