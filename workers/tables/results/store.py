"""What every store of results does."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import UNREADABLE_RESULTS, UNWRITABLE_RESULTS
from fedwarren.jobs.spec.fields import NAME
from fedwarren.jobs.terminal import counted

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 1

Run = dict[str, Any]
# Given the seconds that writing the tables took, returns the fields of run.json.
DescribeRun = Callable[[float], Run]


class Results(NamedTuple):
    tables: "dict[str, pa.Table]"
    run: Run


class ResultStore(Protocol):
    """Any process may commit or discard what another staged. Attempts are staged side by side."""

    def stage(
        self, job_id: str, attempt: str, tables: "Mapping[str, pa.Table]", describe: DescribeRun
    ) -> None:
        """Store the results durably, out of sight."""

    def commit(self, job_id: str, attempt: str) -> None:
        """Put a staged attempt in place, atomically. Doing so again changes nothing."""

    def discard(self, job_id: str, attempt: str) -> None:
        """Remove whatever an attempt has staged, if anything. Committed results stay."""

    def read(self, job_id: str) -> Results:
        """A job's committed results."""

    def find(self, job_id: str, attempt: str | None = None) -> Run | None:
        """The run.json of this attempt if it is staged, or else of the job's committed results."""

    def remove(self, job_id: str, *, committed: bool) -> None:
        """Delete all that is staged for a job and, if so told, what is committed."""

    def scrub(self) -> None:
        """Leave no trace in the store's files of what has been deleted."""

    def check(self) -> None:
        """Raise unless results could be stored now."""


def describe_tables(run: Run) -> str:
    """The tables that a run.json lists, with their sizes, for people."""
    tables = (f"{name} ({counted(rows, 'row')})" for name, rows in run["tables"].items())
    return ", ".join(tables) or "no tables"


def safe_name(name: str) -> str:
    """The name, if it can be part of a path or of a table's name and stay there."""
    if not NAME.fullmatch(name):
        raise FedwarrenError(UNWRITABLE_RESULTS, f"{name[:80]!r} cannot name results.")
    return name


def with_manifest(run: Run, stored_as: str, tables: "Mapping[str, pa.Table]") -> Run:
    """run.json, with what a reader needs to get the same tables back."""
    types = {
        name: {field.name: _type_name(field.type) for field in table.schema}
        for name, table in tables.items()
    }
    return {**run, "results": {"version": FORMAT_VERSION, "format": stored_as, "tables": types}}


def _type_name(kind: "pa.DataType") -> str:
    """A dictionary is only a way to hold its values, which are what is stored."""
    return str(kind.value_type if hasattr(kind, "index_type") else kind)


def check_version(run: Run, origin: object) -> None:
    if run["results"]["version"] > FORMAT_VERSION:
        detail = f"{origin} was written by a later fedwarren. Upgrade to read it."
        raise FedwarrenError(UNREADABLE_RESULTS, detail)


def already_stored(location: str) -> FedwarrenError:
    detail = f"{location} already holds results. Move them away, or give the job another id."
    return FedwarrenError(UNWRITABLE_RESULTS, detail)


def nothing_staged(location: str) -> FedwarrenError:
    detail = f"The results staged for {location} are gone. Do all replicas store them in one place?"
    return FedwarrenError(UNWRITABLE_RESULTS, detail)
