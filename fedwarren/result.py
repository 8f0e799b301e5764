"""One party's results, as DataFrames."""

from collections.abc import Collection, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.protocols.binning.bins import Bins, Encoding
from fedwarren.workers.tables.results import (
    Results,
    describe_tables,
    open_results,
    read_results,
    read_run,
)
from fedwarren.workers.tables.results.selected import selected_at

if TYPE_CHECKING:
    from fedwarren.transformer import BinTransformer

# Where there are nulls, pandas would otherwise turn whole numbers into floats.
_NULLABLE = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(name.lower()): pd.api.types.pandas_dtype(name)
    for name in (f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))
}


class Result(Mapping[str, pd.DataFrame]):
    """A party's tables by name. `run` is its run.json, and `folder` is None if it is in memory."""

    def __init__(
        self, held: Results, folder: Path | None, indexes: "Mapping[str, pd.Index[Any]]"
    ) -> None:
        self.run = held.run
        self.folder = folder
        self._tables = held.tables
        self._indexes = indexes
        self._frames: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self:
            held = ", ".join(self) or "none"
            raise KeyError(f"{self.run['party']} has no table {name!r}. It has: {held}.")
        if name not in self._frames:
            frame = _to_frame(self._read([name])[name])
            self._frames[name] = frame.set_axis(self._indexes.get(name, frame.index))
        return self._frames[name]

    def __contains__(self, name: object) -> bool:
        return name in self.run["tables"]

    def __iter__(self) -> Iterator[str]:
        yield from self.run["tables"]

    def __len__(self) -> int:
        return len(self.run["tables"])

    def __repr__(self) -> str:
        return (
            f"<Result of {self.run['job_id']} at {self.run['party']}: {describe_tables(self.run)}>"
        )

    def transformer(
        self, encode: Encoding = "woe", *, selected_only: bool = False, reasons: bool = False
    ) -> "BinTransformer":
        """A job's bins: of every feature, or of those that its screening kept."""
        from fedwarren.transformer import BinTransformer

        model, features = Bins.from_run(self.run).model_dump(mode="json"), None
        if selected_only:
            features = selected_at(self.run["party"], self._read(["features"])["features"])
        return BinTransformer(model, encode, features, reasons)

    def write_report(self, path: str | PathLike[str]) -> Path:
        """Write the page that `fedwarren report` would, to the file `path`."""
        from fedwarren.workers.report import save_report, tables_needed

        tables = self._read(tables_needed(self.run))
        return save_report(Results(tables, self.run), Path(path).expanduser())

    def _read(self, names: Collection[str]) -> dict[str, pa.Table]:
        return self._tables if self.folder is None else read_results(self.folder, names).tables


def read_result(folder: str | PathLike[str]) -> Result:
    """Open a party's folder for one job. Each table is read when it is first asked for."""
    path = Path(folder).expanduser().absolute()
    return Result(Results({}, read_run(path)), path, {})


def read_worker_result(config: str | PathLike[str], job_id: str) -> Result:
    """Read a job's results from wherever a worker.yaml stores them, a database included."""
    settings = WorkerSettings.load(Path(config))
    return Result(open_results(settings.results, settings.name).read(job_id), None, {})


def _to_frame(table: pa.Table) -> pd.DataFrame:
    columns = {
        name: column.to_pandas(types_mapper=_NULLABLE.get if column.null_count else None)
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return pd.DataFrame(columns, copy=False)
