from pathlib import Path
from typing import Annotated, Literal

import typer

from fedwarren.commands._options import Selected
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE


def command(
    result_dir: Annotated[Path, typer.Argument(help="A binning or scorecard job's result folder.")],
    form: Annotated[Literal["sql", "json", "job"], typer.Option("--as", help="What to print.")],
    encode: Annotated[
        Literal["bin", "woe", "points"] | None, typer.Option(help="By default, SQL gives bins.")
    ] = None,
    selected: Selected = False,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add reasons to the SQL's points.")
    ] = False,
) -> None:
    """Print a finished job's bins as JSON, as a SELECT from `input`, or as a job to edit.

    After vertical binning, the job is KNN on the selected columns.
    """
    from fedwarren.workers.protocols.binning.bins import Bins
    from fedwarren.workers.protocols.binning.sql import to_sql
    from fedwarren.workers.protocols.registry import job_after
    from fedwarren.workers.tables.missing import FIRST_MISSING, NO_NUMBER, USUAL_MISSING
    from fedwarren.workers.tables.results import read_run
    from fedwarren.workers.tables.results.selected import selected_features

    if form == "job" and (encode or selected):
        raise FedwarrenError(BAD_USAGE, "`--encode` and `--selected` are for SQL and JSON.")
    if reasons and (form, encode) != ("sql", "points"):
        raise FedwarrenError(BAD_USAGE, "`--reasons` needs `--as sql --encode points`.")
    run = read_run(result_dir)
    if form == "job":
        print(job_after(run), end="")
        return
    bins = Bins.from_run(run)
    bins = bins.encoded_as(
        encode or bins.encode, selected_features(result_dir) if selected else None
    )
    markers = (FIRST_MISSING, []) if bins.version == 1 else (USUAL_MISSING, NO_NUMBER)
    if form == "sql":
        print(to_sql(bins, *markers, encode or "bin", reasons))
    else:
        print(bins.model_dump_json(indent=2))
