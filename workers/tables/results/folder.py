"""Results as `<out>/<party>/<job-id>/`, which appears by one rename."""

import errno
import json
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, BinaryIO

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors.data import (
    DISK_FULL,
    UNREADABLE_RESULTS,
    UNWRITABLE_FILE,
    UNWRITABLE_RESULTS,
)
from fedwarren.jobs.storage.files import atomic_file, durable_file, sync_folder
from fedwarren.workers.tables.results.store import (
    DescribeRun,
    Results,
    Run,
    already_stored,
    check_version,
    nothing_staged,
    safe_name,
    with_manifest,
)

if TYPE_CHECKING:
    import pyarrow as pa

RUN_FILE = "run.json"


class FolderResults:
    """Implements `ResultStore`. An attempt waits in a hidden folder beside its final place."""

    def __init__(self, out: Path, party: str, file_format: str) -> None:
        self._folder = out / safe_name(party)
        self._format = file_format

    def stage(
        self, job_id: str, attempt: str, tables: "Mapping[str, pa.Table]", describe: DescribeRun
    ) -> None:
        from fedwarren.workers.tables.results.formats import WRITERS

        start = time.perf_counter()
        if self._final(job_id).exists():
            raise already_stored(str(self._final(job_id)))
        self.discard(job_id, attempt)
        writing = self._hidden(job_id, attempt, "writing")
        try:
            with _writing(self._folder):
                writing.mkdir(parents=True)
                for name, table in tables.items():
                    with durable_file(writing / f"{safe_name(name)}.{self._format}") as file:
                        WRITERS[self._format](table, file)
                run = with_manifest(describe(time.perf_counter() - start), self._format, tables)
                with durable_file(writing / RUN_FILE) as file:
                    file.write(json.dumps(run, indent=2).encode() + b"\n")
                sync_folder(writing)
                writing.rename(self._hidden(job_id, attempt, "staged"))
                sync_folder(self._folder)
                sync_folder(self._folder.parent)
        finally:
            shutil.rmtree(writing, ignore_errors=True)

    def commit(self, job_id: str, attempt: str) -> None:
        final = self._final(job_id)
        with _writing(self._folder):
            try:
                self._hidden(job_id, attempt, "staged").rename(final)
            except FileNotFoundError:
                if not final.exists():
                    raise nothing_staged(str(final)) from None
            sync_folder(self._folder)

    def discard(self, job_id: str, attempt: str) -> None:
        writing = self._hidden(job_id, attempt, "writing")
        shutil.rmtree(writing, ignore_errors=True)
        # Renamed first, so that a crash can't leave half of a staged folder to be committed.
        with _writing(self._folder), suppress(FileNotFoundError, NotADirectoryError):
            self._hidden(job_id, attempt, "staged").rename(writing)
        shutil.rmtree(writing, ignore_errors=True)

    def read(self, job_id: str) -> Results:
        return read_results(self._final(job_id))

    def find(self, job_id: str, attempt: str | None = None) -> Run | None:
        # Staged first, so that a commit between the two looks cannot hide it from both.
        places = [self._hidden(job_id, attempt, "staged")] if attempt else []
        for place in [*places, self._final(job_id)]:
            with _reading(place):
                is_there = (place / RUN_FILE).exists()
            if is_there:
                return read_run(place)
        return None

    def remove(self, job_id: str, *, committed: bool) -> None:
        with _writing(self._folder):
            staged = self._folder.glob(f".{safe_name(job_id)}.*")
            for place in [*staged, *([self._final(job_id)] if committed else [])]:
                with suppress(FileNotFoundError):
                    shutil.rmtree(place)

    def scrub(self) -> None:
        with _writing(self._folder), suppress(FileNotFoundError):
            sync_folder(self._folder)

    def check(self) -> None:
        with _writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            with TemporaryFile(dir=self._folder) as file:
                file.write(b"check")

    def _final(self, job_id: str) -> Path:
        return self._folder / safe_name(job_id)

    def _hidden(self, job_id: str, attempt: str, state: str) -> Path:
        return self._folder / f".{safe_name(job_id)}.{safe_name(attempt)}.{state}"


def read_run(folder: Path) -> Run:
    """The run.json of a result folder."""
    with _reading(folder):
        run: Run = json.loads((folder / RUN_FILE).read_bytes())
        check_version(run, folder)
    return run


def read_results(folder: Path, only: Collection[str] | None = None) -> Results:
    """A result folder's run.json and its tables, or just those in `only`, as they were staged."""
    from fedwarren.workers.tables.results.formats import read_table

    run = read_run(folder)
    with _reading(folder):
        suffix = safe_name(run["results"]["format"])
        tables = {
            name: read_table(folder / f"{safe_name(name)}.{suffix}", types)
            for name, types in run["results"]["tables"].items()
            if only is None or name in only
        }
    return Results(tables, run)


def write_table(table: "pa.Table", path: Path) -> None:
    """Write one table in the format of the file's extension, all at once or not at all."""
    from fedwarren.workers.tables.results.formats import WRITERS

    suffix = next((each for each in WRITERS if path.name.lower().endswith(f".{each}")), None)
    if suffix is None:
        raise FedwarrenError(UNWRITABLE_FILE, f"{path} must end in one of: .{', .'.join(WRITERS)}.")
    with replacing(path) as file:
        WRITERS[suffix](table, file)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` once it is whole."""
    with _writing(path, UNWRITABLE_FILE), atomic_file(path) as file:
        yield file


@contextmanager
def _writing(place: Path, reason: Reason = UNWRITABLE_RESULTS) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            detail = f"The disk that holds {place} is full. Free some space and try again."
            raise FedwarrenError(DISK_FULL, detail) from None
        detail = f"Cannot write to {place}: {error.strerror}. Check the path and its permissions."
        raise FedwarrenError(reason, detail) from None


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FedwarrenError(
            UNREADABLE_RESULTS,
            f"{folder} is not a whole result folder ({error}). "
            f"Name the folder that holds a job's {RUN_FILE}, as it was written.",
        ) from None
