"""The `bins`, `features` and `own_bins` tables."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fedwarren.workers.arrays import from_numpy, texts
from fedwarren.workers.protocols.binning.bins import MISSING, FeatureBins, Floats, Ints, Mass
from fedwarren.workers.protocols.binning.counted_bins import CountedBins, weighed
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT
from fedwarren.workers.protocols.binning.statistics import (
    event_rates,
    information_value,
    ks_and_gini,
    stability,
    woe_and_iv,
)

Row = dict[str, Any]

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
BINS = pa.schema(
    {"feature": _TEXT, "bin": _WHOLE, "kind": _TEXT, "lower": _REAL, "upper": _REAL, "value": _TEXT}
    | dict.fromkeys(["count", "events", "non_events"], _WHOLE)
    | dict.fromkeys(["event_rate", "woe", "iv"], _REAL)
)
WEIGHTED_BINS = pa.schema([*BINS, ("weighted_events", _REAL), ("weighted_non_events", _REAL)])
FEATURES = pa.schema(
    {"feature": _TEXT}
    | dict.fromkeys(["bins", "count", "missing"], _WHOLE)
    | dict.fromkeys(["iv", "ks", "gini", "stability"], _REAL)
    | {"selected": pa.bool_(), "reason": _TEXT, "exact": pa.bool_(), "fine_iv": _REAL}
)
OWN_BINS = pa.schema(
    {"feature": _TEXT}
    | dict.fromkeys(["bin", "count", "events", "position"], _WHOLE)
    | {"event_rate": _REAL}
)
# An IV above this is rare unless the feature was recorded after the outcome.
_SUSPECT_IV = 1.0
# Merging nearly erased a feature if it had this much IV, beyond chance, and kept under that share.
_USEFUL_IV, _LITTLE_KEPT = 0.1, 1 / 3


class Description:
    """One feature's rows in the tables."""

    def __init__(
        self, tally: CountedBins, has_label: bool, shows_cuts: bool, always: Container[int] = ()
    ) -> None:
        """The bins in `always` are listed even if empty."""
        bins, rows = tally.bins, tally.pooled.sum(axis=1)
        # Ranges or categories first, then the missing bin, then the special ones.
        in_order = [*range(bins.numbers.stop), *range(MISSING, bins.numbers.start - 1, -1)]
        # A cut leaves rows on both sides, so a range can be empty only if its rows were moved.
        ranges = range(0 if bins.cuts is None or tally.is_exact else bins.numbers.stop)
        numbers = [
            n for n in in_order if rows[n - bins.numbers.start] or n in ranges or n in always
        ]
        listed = np.array(numbers, np.int64) - bins.numbers.start

        columns: dict[str, Any] = {"bin": numbers, "count": rows[listed].tolist()}
        own: dict[str, Any] = {"bin": numbers, "count": tally.own[listed].sum(axis=1).tolist()}
        self.summary: Row = {
            "feature": bins.name,
            "bins": len(numbers),
            "count": int(rows.sum()),
            "missing": tally.missing_rows,
            "iv": None,
            "exact": tally.is_exact,
        }
        if has_label:
            events, non_events = tally.mass[listed][:, [EVENT, NON_EVENT]].T
            woe, iv = woe_and_iv(events, non_events, events.sum(), non_events.sum())
            _lend_woe(woe[: len(ranges)], rows[listed][: len(ranges)])
            for name, outcome in {"events": EVENT, "non_events": NON_EVENT}.items():
                columns[name] = tally.pooled[listed, outcome].tolist()
                if tally.weighted is not None:
                    columns[f"weighted_{name}"] = tally.weighted[listed, outcome].tolist()
            columns |= {"woe": woe.tolist(), "iv": iv.tolist()}
            columns["event_rate"] = _rates(events, non_events)
            own["events"] = tally.own[listed, EVENT].tolist()
            own_mass = weighed(tally.own, tally.own_weighted)[listed]
            own["event_rate"] = _rates(own_mass[:, EVENT], own_mass[:, NON_EVENT])
            ks, gini = ks_and_gini(events, non_events)
            fine_iv = float(iv.sum()) if tally.fine is None else information_value(tally.fine_mass)
            self.summary |= {"iv": float(iv.sum()), "ks": ks, "gini": gini, "fine_iv": fine_iv}
        if tally.compared is not None:
            self.summary["stability"] = stability(rows, tally.compared)
        if bins.cuts is not None:
            positions = np.cumsum(tally.own_rows[-bins.numbers.start :]).tolist()
            own["position"] = [positions[number] if number >= 0 else None for number in numbers]

        meanings = _meanings(bins, shows_cuts)
        self.bins = [row | meanings[row["bin"]] for row in _rows(bins.name, columns)]
        self.own_bins = _rows(bins.name, own)
        woe_by_bin = {row["bin"]: row.get("woe") for row in self.bins}
        self.tally = replace(tally, bins=bins.model_copy(update={"woe": woe_by_bin}))


def make_tables(
    descriptions: Sequence[Description], reasons: Sequence[str | None]
) -> dict[str, pa.Table]:
    features = [
        description.summary | {"selected": reason is None, "reason": reason}
        for description, reason in zip(descriptions, reasons, strict=True)
    ]
    is_weighted = any(each.tally.weighted is not None for each in descriptions)
    schema = WEIGHTED_BINS if is_weighted else BINS
    return {
        "bins": to_table([row for each in descriptions for row in each.bins], schema),
        "features": to_table(features, FEATURES),
        "own_bins": to_table([row for each in descriptions for row in each.own_bins], OWN_BINS),
    }


def flag_features(descriptions: Sequence[Description]) -> dict[str, list[str]]:
    """The features that a modeller should look at twice, as fields of run.json."""
    erased, suspect = [], []
    for each in descriptions:
        if (iv := each.summary["iv"]) is None:
            continue
        if iv > _SUSPECT_IV:
            suspect.append(each.tally.bins.name)
        if each.tally.fine is not None:
            classes = each.tally.fine[:, [EVENT, NON_EVENT]]
            by_chance = (classes.any(axis=1).sum() - 1) * (1 / classes.sum(axis=0)).sum()
            real = each.summary["fine_iv"] - by_chance
            if real >= _USEFUL_IV and iv < _LITTLE_KEPT * real:
                erased.append(each.tally.bins.name)
    return {"erased_by_merging": erased, "may_hold_label": suspect}


def _rates(events: Mass, non_events: Mass) -> list[float | None]:
    return [None if np.isnan(rate) else rate for rate in event_rates(events, non_events).tolist()]


def _lend_woe(woe: Floats, rows: Ints) -> None:
    """Give each empty range the WOE of the nearest that has rows, or the lower of two as near."""
    counted = np.flatnonzero(rows)
    for empty in np.flatnonzero(rows == 0) if len(counted) else []:
        woe[empty] = woe[counted[np.abs(counted - empty).argmin()]]


def to_table(rows: list[Row], schema: pa.Schema) -> pa.Table:
    columns = [_column([row.get(field.name) for row in rows], field.type) for field in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def _column(cells: list[Any], kind: pa.DataType) -> pa.Array:
    nulls = np.array([cell is None for cell in cells], np.bool_)
    if kind == _TEXT:
        text = texts([cell or "" for cell in cells])
        return text.take(from_numpy(np.arange(len(cells)), nulls)).cast(kind)
    return from_numpy(np.array([cell or 0 for cell in cells], np.float64), nulls).cast(kind)


def _rows(feature: str, columns: dict[str, list[Any]]) -> list[Row]:
    return [
        dict(zip(columns, cells, strict=True), feature=feature)
        for cells in zip(*columns.values(), strict=True)
    ]


def _meanings(bins: FeatureBins, shows_cuts: bool) -> dict[int, Row]:
    """The `kind`, `lower`, `upper` and `value` of each bin."""
    members: dict[int, list[str]] = {number: [] for number in bins.numbers}
    for name, number in (bins.categories | bins.special).items():
        members[number].append(name)
    if bins.missing != MISSING:
        members[bins.missing].append("(missing)")
    edges = [-np.inf, *(bins.cuts or []), np.inf]

    def meaning(number: int) -> Row:
        if number < 0:
            return {"kind": "missing" if number == MISSING else "special"}
        if bins.cuts is None:
            return {"kind": "other" if number == bins.other else "category"}
        ends = {"lower": edges[number], "upper": edges[number + 1]} if shows_cuts else {}
        return {"kind": "range", **ends}

    return {
        number: meaning(number) | {"value": ", ".join(names) if names else None}
        for number, names in members.items()
    }
