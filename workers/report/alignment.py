"""What the page shows of an alignment. All of it is in run.json."""

from typing import Any

from fedwarren.workers.tables.results import Results

TABLES = ()


def describe(results: Results) -> dict[str, Any]:
    return {}
