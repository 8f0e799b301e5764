import tempfile
from pathlib import Path
from typing import Annotated

import typer


def command(
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this RabbitMQ, not the embedded broker.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For data, jobs and results. Default: a temporary folder."
        ),
    ] = None,
) -> None:
    """Run binning, vertical binning, KNN and a scorecard on synthetic credit data."""
    from fedwarren.trial.demo.show import Demo

    Demo(out or Path(tempfile.mkdtemp(prefix="fedwarren-demo-"))).run(broker)
