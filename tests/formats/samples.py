"""Opens the frozen samples, whose SQLite files are kept as dumps."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).parent


def run_sql(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def thaw(version, folder):
    """A working copy of one version's samples."""
    copy = shutil.copytree(HERE / version, folder / version)
    for key in copy.rglob("identity.key"):
        key.chmod(0o600)
    for dump in list(copy.rglob("*.sql")):
        run_sql(dump.with_suffix(".db"), dump.read_text(encoding="utf-8"))
    return copy
