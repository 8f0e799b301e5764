"""One feature's table of bins, as an analyst reads it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fedwarren.workers.report.formats import edge_names, share_of

Row = Mapping[str, Any]

_ADDED = ("events", "non_events", "weighted_events", "weighted_non_events", "iv")


@dataclass(frozen=True)
class BinRow:
    """A bin, or the total. Figures that need a label are None without one."""

    number: int | None
    kind: str
    name: str
    short_name: str
    count: int
    share: float | None
    own_count: int
    own_share: float | None
    events: int | None = None
    non_events: int | None = None
    woe: float | None = None
    iv: float | None = None
    weighted_events: float | None = None
    weighted_non_events: float | None = None
    own_event_rate: float | None = None

    @property
    def is_apart(self) -> bool:
        """Whether the bin stands outside the order of the feature's values."""
        return self.kind in ("missing", "special")

    @property
    def unlabelled(self) -> int:
        return self.count - (self.events or 0) - (self.non_events or 0)

    @property
    def event_rate(self) -> float | None:
        if self.weighted_events is not None and self.weighted_non_events is not None:
            return share_of(self.weighted_events, self.weighted_events + self.weighted_non_events)
        return share_of(self.events, self.count - self.unlabelled)


def bin_rows(pooled: Sequence[Row], own_counts: Mapping[int, int], has_label: bool) -> list[BinRow]:
    """A feature's bins in the table's order, with a row for missing values even if it has none."""
    if not any(row["kind"] == "missing" for row in pooled):
        none = 0 if has_label else None
        empty = {"bin": -1, "kind": "missing", "count": 0, "events": none, "non_events": none}
        pooled = sorted([*pooled, empty], key=lambda row: max(0, -row["bin"]))
    ends = (row.get(end) for row in pooled for end in ("lower", "upper"))
    edges = edge_names(end for end in ends if end is not None)
    total, own_total = sum(row["count"] for row in pooled), sum(own_counts.values())
    return [
        BinRow(
            row["bin"],
            row["kind"],
            _name(row, edges),
            _short_name(row, edges),
            row["count"],
            share_of(row["count"], total),
            own_counts.get(row["bin"], 0),
            share_of(own_counts.get(row["bin"], 0), own_total),
            **{name: row.get(name) for name in ("woe", *_ADDED)},
        )
        for row in pooled
    ]


def total_row(rows: Sequence[BinRow]) -> BinRow:
    def add(name: str) -> Any:
        present = [value for row in rows if (value := getattr(row, name)) is not None]
        return sum(present) if present else None

    sums = {name: add(name) for name in ("count", "own_count", *_ADDED)}
    shares: dict[str, Any] = {
        "share": 1 if sums["count"] else None,
        "own_share": 1 if sums["own_count"] else None,
    }
    return BinRow(None, "total", "Total", "", **sums, **shares)


def _name(row: Row, edges: Mapping[float, str]) -> str:
    also = ", and missing" if row.get("value") else ""
    match row["kind"]:
        case "missing":
            return "Missing"
        case "other":
            return f"{row['value']}, and all others" if row["value"] else "All others"
        case "range" if row["upper"] is None:
            return f"Range {row['bin']}{also}"
        case "range":
            opening = "(" if row["bin"] else "["
            return f"{opening}{edges[row['lower']]}, {edges[row['upper']]}]{also}"
    return str(row["value"])


def _short_name(row: Row, edges: Mapping[float, str]) -> str:
    """What stands under a bin's column in a chart."""
    if row.get("upper") is None:
        return _name(row, edges)
    if row["upper"] < math.inf:
        return f"≤ {edges[row['upper']]}"
    return f"> {edges[row['lower']]}" if row["bin"] else "All values"
