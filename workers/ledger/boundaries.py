"""Where binning jobs have divided the people of a dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgpack
import sqlalchemy as sa

from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.schema import boundaries


class StoredBoundaries:
    """Implements `workers.protocols.guard.Boundaries`, which documents the methods.

    `names` are all the names that the config gives one table. They share their boundaries, or a
    job on one could be subtracted from a job on another.
    """

    def __init__(self, database: Database, names: Sequence[str]) -> None:
        self._database = database
        self._names = names

    def read(self, label: str, columns: Sequence[str]) -> dict[str, list[tuple[float, str]]]:
        found: dict[str, list[tuple[float, str]]] = {column: [] for column in columns}
        query = self._select(label, boundaries.c.added)
        query = query.order_by(boundaries.c.start, boundaries.c.dataset)
        with self._database.read() as connection:
            for column, added in connection.execute(query):
                if (name := column.decode()) in found:
                    found[name] += msgpack.unpackb(added, use_list=False)
        return found

    def extend(
        self, label: str, seen: Mapping[str, int], added: Mapping[str, Sequence[tuple[float, str]]]
    ) -> set[str]:
        with self._database.write() as connection:
            starts = connection.execute(self._select(label, boundaries.c.start))
            taken = {(column.decode(), start) for column, start in starts}
            stale = {column for column in added if (column, seen[column]) in taken}
            key = {"dataset": self._names[0], "label": label.encode()}
            rows = [
                key | {"column": name.encode(), "start": seen[name], "added": msgpack.packb(new)}
                for name, new in added.items()
                if new and name not in stale
            ]
            if rows:
                connection.execute(sa.insert(boundaries), rows)
        return stale

    def _select(self, label: str, field: sa.Column[Any]) -> sa.Select[Any, Any]:
        query = sa.select(boundaries.c.column, field)
        return query.filter_by(label=label.encode()).where(boundaries.c.dataset.in_(self._names))
