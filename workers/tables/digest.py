"""The SHA-256 of a job's input, by which a reader of its results can tell which data it saw."""

import hashlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

SETTLED_SECONDS = 2.0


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
    """A worker reads the same files job after job, so it hashes each once while it is unchanged."""
    found = path.stat()
    # Any write or rename sets ctime, but a second one in the same tick would leave it as it is.
    if time.time() - found.st_ctime < SETTLED_SECONDS:
        return _hash(path)
    return _hash_once(path, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))


@lru_cache(maxsize=4096)
def _hash_once(path: Path, stamp: tuple[int, ...]) -> str:
    return _hash(path)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
