"""Writing files so that a crash leaves the old one or the whole new one. These raise `OSError`."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_file(path: Path, *, mode: int | None = None, replace: bool = True) -> Iterator[BinaryIO]:
    """A file to write, which appears at `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.writing")
    try:
        with durable_file(draft, mode=mode) as file:
            yield file
        (os.replace if replace else os.link)(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def durable_file(path: Path, *, mode: int | None = None) -> Iterator[BinaryIO]:
    """A new file to write, which is on the disk afterwards. It is never more open than `mode`."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode or 0o666)) as file:
        if mode is not None:
            os.fchmod(file.fileno(), mode)  # whatever the umask
        yield file
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Put a folder's new and changed names on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
