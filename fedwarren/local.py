"""Runs a job on DataFrames, with all its parties on this machine."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from fedwarren.frames import save_frame
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.spec.documents import parse_document, suggestion
from fedwarren.jobs.spec.kinds import Job
from fedwarren.jobs.storage.scratch import scratch_folder
from fedwarren.jobs.submitter.client import JobLike, as_job
from fedwarren.jobs.submitter.status import Status
from fedwarren.result import Result
from fedwarren.trial import federation
from fedwarren.workers.execution.fork_server import ForkServer
from fedwarren.workers.protocols.dataset import column_key
from fedwarren.workers.tables.results import read_results
from fedwarren.workers.tables.source import ResultsTarget

Table = pd.DataFrame | str | PathLike[str]
# By party and dataset: a DataFrame, a path, or a dataset's keys as in a worker's config.
Data = Mapping[str, Table | Mapping[str, Table | Mapping[str, Any]]]


def run(
    job: JobLike,
    data: Data,
    *,
    allow: str | Iterable[str] = (),
    out: str | PathLike[str] | None = None,
    format: Literal["parquet", "csv"] = "parquet",
    broker: str | None = None,
    watch: Callable[[Status], None] = lambda status: None,
) -> dict[str, Result]:
    """Run a job as `fedwarren run` does, and return each party's `Result`.

    `job` is a dict or a file, and `data[party][dataset]` a DataFrame or a path. If the job uses
    one dataset, `data[party]` may be the table itself. No file is left unless `out` names a folder.
    """
    spec = as_job(job)
    parse_document({"path": ".", "format": format}, ResultsTarget, "The arguments", BAD_USAGE)
    tables = {party: _tables_of(party, spec, data) for party in spec.parties}
    with ForkServer() as fork_server, scratch_folder() as temporary:
        inputs, origins = _save_frames(tables, spec, temporary)
        place = temporary / "results" if out is None else Path(out).expanduser().absolute()
        allowed = [allow] if isinstance(allow, str) else allow
        try:
            folders = federation.run(
                spec,
                inputs,
                place,
                allow=allowed,
                broker=broker,
                format=format,
                watch=watch,
                how_to_allow="allow=['{}']",
                fork_server=fork_server,
            )
        except FedwarrenError as error:
            error.detail = str(error)
            for path, origin in origins.items():
                error.detail = error.detail.replace(path, origin)
            raise error.with_traceback(None) from None
        results = {}
        for party in spec.parties:
            held = read_results(folders[party], None if out is None else ())
            indexes = _indexes(spec, tables[party], held.run["tables"])
            results[party] = Result(held, None if out is None else folders[party], indexes)
    return results


def _tables_of(party: str, job: Job, data: Data) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise FedwarrenError(BAD_USAGE, "`data` must be a dict: {party: {dataset: DataFrame}}.")
    if party not in data:
        hint = suggestion(party, list(map(str, data)))
        raise FedwarrenError(BAD_USAGE, f"`data` has nothing for the party '{party}'.{hint}")
    given = data[party]
    if not isinstance(given, Mapping):
        if len(job.datasets) > 1:
            form = ", ".join(f"'{name}': ..." for name in job.datasets)
            detail = f"The job uses two datasets, so data['{party}'] must be {{{form}}}."
            raise FedwarrenError(BAD_USAGE, detail)
        given = {job.datasets[0]: given}
    for name in job.datasets:
        if name not in given:
            hint = suggestion(name, list(map(str, given)))
            raise FedwarrenError(BAD_USAGE, f"data['{party}'] has no dataset '{name}'.{hint}")
        if not isinstance(given[name], pd.DataFrame | str | PathLike | Mapping):
            detail = f"data['{party}']['{name}'] must be a pandas DataFrame or a path"
            raise FedwarrenError(BAD_USAGE, f"{detail}, not {type(given[name]).__name__}.")
    return {name: given[name] for name in job.datasets}


def _save_frames(
    tables: Mapping[str, Mapping[str, Any]], job: Job, folder: Path
) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """The tables with a file in place of each DataFrame, and what the caller calls each file."""
    inputs = {party: dict(held) for party, held in tables.items()}
    origins: dict[str, str] = {}
    for party, held in tables.items():
        for name, frame in held.items():
            if isinstance(frame, pd.DataFrame):
                path = inputs[party][name] = folder / f"{len(origins)}.parquet"
                origins[str(path)] = f"data['{party}']['{name}']"
                save_frame(frame.reset_index(_ids_in_index(frame, job)), path, origins[str(path)])
    return inputs, origins


def _ids_in_index(frame: pd.DataFrame, job: Job) -> list[Any]:
    """The index levels that the job names as its id. Any other would become a feature."""
    lacking = set(map(column_key, job.id_columns)) - {
        column_key(str(name)) for name in frame.columns
    }
    return [name for name in frame.index.names if column_key(str(name)) in lacking]


def _indexes(
    job: Job, tables: Mapping[str, Any], rows: Mapping[str, int]
) -> "dict[str, pd.Index[Any]]":
    """The input's index for each table that has a row for each of its rows, so that joins agree."""
    indexes = {}
    for name, dataset in job.row_tables.items():
        frame = tables[dataset]
        if name not in rows or not isinstance(frame, pd.DataFrame):
            continue
        index = frame.index
        if len(index) != rows[name]:  # Empty rows were passed over.
            index = frame.replace(r"^\s*$", None, regex=True).dropna(how="all").index
        if len(index) == rows[name]:
            # An index named like a column would make that name ambiguous.
            is_id = _ids_in_index(frame, job)
            indexes[name] = index.set_names([None] * index.nlevels) if is_id else index
    return indexes
