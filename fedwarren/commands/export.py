from pathlib import Path
from typing import Annotated, Literal

import typer


def command(
    result_dir: Annotated[Path, typer.Argument(help="A binning job's result folder.")],
    form: Annotated[Literal["sql", "json", "job"], typer.Option("--as", help="What to print.")],
) -> None:
    """Print a finished job's bins as JSON, as a SELECT from `input`, or as a job to edit.

    After vertical binning, the job is KNN on the selected columns.
    """
    from fedwarren.workers.protocols.binning.bins import Bins
    from fedwarren.workers.protocols.binning.sql import to_sql
    from fedwarren.workers.protocols.registry import job_after
    from fedwarren.workers.tables.missing import FIRST_MISSING, NO_NUMBER, USUAL_MISSING
    from fedwarren.workers.tables.results import read_run

    run = read_run(result_dir)
    if form == "job":
        print(job_after(run), end="")
        return
    bins = Bins.from_run(run)
    markers = (FIRST_MISSING, []) if bins.version == 1 else (USUAL_MISSING, NO_NUMBER)
    print(to_sql(bins, *markers) if form == "sql" else bins.model_dump_json(indent=2))
