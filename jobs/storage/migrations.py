"""Brings an older ledger or journal up to date. Import it only then: Alembic is slow to load.

Each store has a folder of revisions, named for the version that they lead to. A revision describes
its tables for itself, and uses none of the code that goes on changing.
"""

from pathlib import Path

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory


def migrate(connection: sa.Connection, revisions: Path, version: int) -> None:
    """Apply the revisions after `version`, in the caller's transaction.

    The caller records the new version where every release looks for it. Alembic's own table is
    not used, since another program's may be in the same database.
    """
    folder = str(revisions)
    newest_first = list(ScriptDirectory(folder, version_locations=[folder]).walk_revisions())
    with Operations.context(MigrationContext.configure(connection)):
        for script in reversed(newest_first):
            if int(script.revision) > version:
                script.module.upgrade()
