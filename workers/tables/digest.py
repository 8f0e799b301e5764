"""The SHA-256 of a job's input, by which a reader of its results can tell which data it saw."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def start_digest(path: Path | None, of_cells: Callable[[], str]) -> Callable[[], str | None]:
    """Hash beside the job, and return what waits for the answer. A query has no `path`."""
    pool = ThreadPoolExecutor(1, "digest")
    digest = pool.submit(lambda: of_cells() if path is None else _of_path(path))
    pool.shutdown(wait=False)
    return digest.result


def _of_path(path: Path) -> str | None:
    """A folder's is that of its files' digests, a line each in order of name."""
    try:
        if not path.is_dir():
            return _of_file(path)
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return hashlib.sha256("".join(f"{_of_file(file)}\n" for file in files).encode()).hexdigest()
    except OSError:
        return None  # It has gone since the job read it.


def _of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
