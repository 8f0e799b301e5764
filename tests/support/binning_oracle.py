"""Binning as the manual states it, done plainly on everyone's rows. It shares no product code."""

import bisect
import functools
import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd

from tests.support.groups_oracle import counted_bins, holders

CHI_SQUARED_5_PERCENT = 3.841458820694124


def expected_tables(job, frames, floor=10, ledgers=None, floors=None):
    """Each party's four tables, as DataFrames, for `frames[party][dataset]`.

    `ledgers`, a dict, carries the parties' boundaries from job to job. `floors` raises a party's.
    """
    parts = {party: frames[party][job["dataset"]] for party in sorted(frames)}
    first = next(iter(parts.values()))
    names = job.get("features") or [c for c in first if c not in (job.get("id"), job.get("label"))]
    labels = {party: _labels(job, part) for party, part in parts.items()}
    all_labels = [label for party in parts for label in labels[party]]
    floors = {party: floor if floor == 1 else (floors or {}).get(party, floor) for party in parts}
    ledgers = {} if ledgers is None else ledgers

    @functools.cache
    def people_of(party, dataset, label):
        frame = frames[party][dataset]
        ids = _cells(frame[job["id"]]) if job.get("id") in frame else range(len(frame))
        counts = frame[label].notna() if label and floor > 1 else [True] * len(frame)
        return [(person,) if each else None for person, each in zip(ids, counts, strict=True)]

    def count(name, rule, party, dataset, label):
        cells = _cells(frames[party][dataset][name])
        ledger = ledgers.setdefault((party, dataset, label, name), [])
        other = len(rule.groups or []) - 1
        people, bin_of = people_of(party, dataset, label), functools.cache(rule.number)
        counted = counted_bins(cells, people, bin_of, other, floors[party], ledger, bool(label))
        return counted, counted == rule.numbers(cells)

    bins, features, woe_columns = [], [], {}
    own = {party: [] for party in parts}
    binned = {p: {job["id"]: list(parts[p][job["id"]])} if "id" in job else {} for p in parts}
    source = job["dataset"], job.get("label")
    for name in names:
        cells = {party: _cells(part[name]) for party, part in parts.items()}
        common = (
            value
            for party in parts
            for value, people in holders(cells[party], people_of(party, *source)).items()
            if len(set(people)) >= floors[party]
        )
        rule = Rule(job, name, [cell for party in parts for cell in cells[party]], common, floor)
        counted, is_exact = zip(*(count(name, rule, p, *source) for p in parts), strict=True)
        if job.get("merge", "none") != "none":
            new = rule.merge(job, list(itertools.chain(*counted)), all_labels)
            counted = [[new.get(number, number) for number in each] for each in counted]
        numbers = list(itertools.chain(*counted))
        later = [count(name, rule, p, job["compare"], None) for p in parts if "compare" in job]
        is_exact = all(is_exact) and all(each for _, each in later)
        rows = _bin_rows(job, name, rule, numbers, all_labels, is_exact)
        bins += rows
        features.append(_feature_row(job, name, rows) | {"exact": is_exact})
        if later:
            features[-1]["stability"] = _stability(numbers, [n for each, _ in later for n in each])
        woe = {row["bin"]: row["woe"] for row in rows}
        woe_columns[name] = [woe[number] for number in numbers]
        for party, mine in zip(parts, counted, strict=True):
            true = rule.numbers(cells[party])
            own[party] += _own_rows(job, rows, mine, labels[party], true)
            is_woe = job.get("encode") == "woe"
            binned[party][name] = [woe.get(n, 0.0) for n in true] if is_woe else true
    _screen(job.get("select", {}), features, woe_columns)
    return {
        party: {
            "bins": pd.DataFrame(bins),
            "features": pd.DataFrame(features),
            "own_bins": pd.DataFrame(own[party]),
            "binned": pd.DataFrame(binned[party]),
        }
        for party in parts
    }


def assert_same_tables(actual, expected):
    """Compare one party's Arrow tables or DataFrames with the oracle's."""
    for name, wanted in expected.items():
        got = actual[name] if isinstance(actual[name], pd.DataFrame) else actual[name].to_pandas()
        assert len(got) == len(wanted), name
        if name in ("bins", "own_bins") and len(wanted):
            got, wanted = (t.sort_values(["feature", "bin"]) for t in (got, wanted))
        for column in wanted:
            mine, theirs = got[column], wanted[column]
            where = f"{name}.{column}"
            if column == "reason" and name == "features":
                mine = [reason and reason.split(":")[0] for reason in _cells(mine)]
                assert mine == _cells(theirs), where
            elif pd.api.types.is_float_dtype(theirs) and column not in ("lower", "upper"):
                np.testing.assert_allclose(mine.astype(float), theirs, 1e-9, 1e-12, err_msg=where)
            else:
                assert _cells(mine) == _cells(theirs), where


class Rule:
    """Which bin each cell of one feature goes to."""

    def __init__(self, job, name, cells, common, floor):
        pooled = [cell for cell in cells if cell is not None]
        special = job.get("special", {}).get(name, [])
        self.special = {value: -2 - at for at, value in enumerate(special)}
        self.cuts = self.groups = None
        if name in job.get("categorical", []) or any(isinstance(cell, str) for cell in pooled):
            self.groups = [[value] for value in sorted(set(common) - {None, *special})] + [[]]
            return
        values = sorted(float(cell) for cell in pooled if cell not in special)
        bins = job.get("bins", 10)
        if name in job.get("cuts", {}):
            cuts = sorted(job["cuts"][name])
        elif name in job.get("ranges", {}):
            low, high = (Fraction(repr(end)) for end in job["ranges"][name])
            cuts = [float((low * (bins - j) + high * j) / bins) for j in range(1, bins)]
        else:
            cuts = _quantile_cuts(values, min(bins, max(1, len(values) // floor)))
        self.cuts, start = [], 0
        for cut in cuts:
            end = bisect.bisect_right(values, cut)
            if end - start >= floor and len(values) - end >= floor:
                self.cuts.append(cut)
                start = end

    def numbers(self, cells):
        return list(map(functools.cache(self.number), cells))

    def number(self, cell):
        if cell is None:
            return -1
        if cell in self.special:
            return self.special[cell]
        if self.cuts is not None:
            return bisect.bisect_left(self.cuts, cell)  # how many cuts lie below it
        return next((n for n, g in enumerate(self.groups) if cell in g), len(self.groups) - 1)

    def merge(self, job, cells, labels):
        """Merge by the bins in which the rows were counted, and return each bin's new number."""
        counts = _count(cells, labels)
        order = sorted(number for number in counts if number >= 0)
        if self.cuts is not None:
            order = range(len(self.cuts) + 1)
            counts = dict.fromkeys(order, (0, 0, 0)) | counts
        elif not order:
            self.groups = [[value for group in self.groups for value in group]]
            return {}
        if self.groups:
            order.sort(key=lambda number: _rate(counts[number]))
        fine = [counts[number] for number in order]
        fewest = Fraction(repr(job.get("min_share", 0.05))) * len(cells)
        most = job.get("max_bins", len(fine))
        if job["merge"] == "chi":
            starts = chi_merge(fine, fewest, most)
        else:
            totals = labels.count(1), labels.count(0)
            starts = best_merge(job["merge"], fine, fewest, most, totals)[1]
        if self.cuts is not None:
            self.cuts = [self.cuts[start - 1] for start in starts[1:]]
            return {number: bisect.bisect_right(starts, number) - 1 for number in order}
        other = len(self.groups) - 1
        groups = [sorted(order[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]
        if empty := [number for number in range(other + 1) if number not in order]:
            groups.append(empty)
        groups.sort(key=lambda group: (other in group, group[0]))
        self.groups = [[value for n in group for value in self.groups[n]] for group in groups]
        return {old: new for new, group in enumerate(groups) for old in group}


def _quantile_cuts(values, bins):
    size = len(values)
    gaps = [p for p in range(1, size) if values[p - 1] < values[p]]
    cuts = []
    for j in range(1, bins) if gaps else []:
        target = j * (size - 1) // bins + 1
        at = bisect.bisect_left(gaps, target)
        nearest = min(gaps[max(at - 1, 0) : at + 1], key=lambda p: (abs(p - target), p))
        cuts.append(values[nearest - 1])
    return cuts


def chi_merge(fine, fewest, most):
    """The first fine bin of each merged one. A bin is (rows, events, non-events)."""
    starts = list(range(len(fine)))
    while len(starts) > 1:
        bins = [_total(fine[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]
        pairs = [(_chi_squared(bins[i], bins[i + 1]), i) for i in range(len(bins) - 1)]
        if min(pairs)[0] >= CHI_SQUARED_5_PERCENT and len(bins) <= most:
            pairs = [(chi, i) for chi, i in pairs if min(bins[i][0], bins[i + 1][0]) < fewest]
        if not pairs:
            break
        del starts[min(pairs)[1] + 1]
    return starts


def _chi_squared(left, right):
    table = [left[1:], right[1:]]
    size = sum(left[1:]) + sum(right[1:])
    chi = Fraction(0)
    for row in table:
        for side in (0, 1):
            if margins := sum(row) * (table[0][side] + table[1][side]):
                expected = Fraction(margins, size)
                chi += (row[side] - expected) ** 2 / expected
    return chi


def best_merge(shape, fine, fewest, most, totals):
    """The highest IV and its starts, by trying every merge that fits the limits."""

    def merges(start, room):
        if start == len(fine):
            yield []
        for stop in range(start + 1, len(fine) + 1) if room else []:
            merged = _total(fine[start:stop])
            if merged[0] >= fewest and merged[1] + merged[2]:
                entry = start, _rate(merged), _woe_and_iv(*merged[1:], *totals)[1]
                yield from ([entry, *rest] for rest in merges(stop, room - 1))

    allowed = {
        "monotonic": ["", "+", "-"],
        "peak": ["", "+", "-", "+-"],
        "valley": ["", "-", "+", "-+"],
        "best": ["", "+", "-", "+-", "-+"],
    }[shape]
    candidates = [(-1, 0, 0, [0])]
    for merge in merges(0, most):
        starts, rates, ivs = zip(*merge, strict=True)
        turns = ""
        for a, b in itertools.pairwise(rates):
            if a != b and not turns.endswith(step := "+" if a < b else "-"):
                turns += step
        if turns in allowed:
            candidates.append((sum(ivs), -len(starts), -allowed.index(turns), list(starts)))
    best = max(candidates, key=lambda c: (round(c[0], 11), *c[1:3]))
    return best[0], best[3]


def _total(bins):
    return tuple(map(sum, zip(*bins, strict=True)))


def _rate(counts):
    _, events, non_events = counts
    return Fraction(events, events + non_events) if events + non_events else math.inf


def _woe_and_iv(events, non_events, all_events, all_non_events):
    if not events and not non_events:
        return 0.0, 0.0
    if not events or not non_events:
        events, non_events = events + 0.5, non_events + 0.5
    woe = math.log((events / all_events) / (non_events / all_non_events))
    return woe, (events / all_events - non_events / all_non_events) * woe


def _cells(column):
    if not column.hasnans:
        return column.tolist()
    return column.astype(object).where(column.notna(), None).tolist()


def _labels(job, frame):
    if "label" not in job:
        return [None] * len(frame)
    events = [job["event"]] if "event" in job else [1, "yes", "true"]
    return [None if cell is None else int(cell in events) for cell in _cells(frame[job["label"]])]


def _count(numbers, labels):
    pairs = Counter(zip(numbers, labels, strict=True))
    return {n: (rows, pairs[n, 1], pairs[n, 0]) for n, rows in Counter(numbers).items()}


def _text(value):
    return str(int(value)) if not isinstance(value, str) and value % 1 == 0 else str(value)


def _bin_rows(job, name, rule, numbers, labels, is_exact):
    rows, totals = [], (labels.count(1), labels.count(0))
    ranges = [] if is_exact or rule.cuts is None else range(len(rule.cuts) + 1)
    counts = dict.fromkeys(ranges, (0, 0, 0)) | _count(numbers, labels)
    for number, (count, events, non_events) in sorted(counts.items()):
        row = dict.fromkeys(["lower", "upper", "value", "events", "non_events"])
        row |= dict.fromkeys(["event_rate", "woe", "iv"])
        row |= {"feature": name, "bin": number, "count": count, "kind": "missing"}
        if number < -1:
            row |= {"kind": "special", "value": _text(job["special"][name][-2 - number])}
        elif number >= 0 and rule.groups:
            row["kind"] = "other" if number == len(rule.groups) - 1 else "category"
            row["value"] = ", ".join(map(_text, rule.groups[number])) or None
        elif number >= 0:
            row["kind"] = "range"
            if job.get("publish_cuts", True):
                row["lower"], row["upper"] = [-math.inf, *rule.cuts, math.inf][number : number + 2]
        if "label" in job:
            row["woe"], row["iv"] = _woe_and_iv(events, non_events, *totals)
            row |= {"events": events, "non_events": non_events}
            row["event_rate"] = events / (events + non_events) if events + non_events else None
        rows.append(row)
    filled = [row for row in rows if row["kind"] == "range" and row["count"]]
    for row in rows:
        if filled and not row["count"]:
            row["woe"] = min(filled, key=lambda near: abs(near["bin"] - row["bin"]))["woe"]
    return rows


def _feature_row(job, name, rows):
    summary = {"feature": name, "bins": len(rows), "count": sum(row["count"] for row in rows)}
    summary["missing"] = sum(row["count"] for row in rows if row["bin"] == -1)
    summary |= dict.fromkeys(["iv", "ks", "gini", "stability"])
    if "label" in job:
        rated = [(r["event_rate"], r["events"], r["non_events"]) for r in rows]
        rated = [entry for entry in rated if entry[0] is not None]
        events, non_events = _total(rated)[1:]
        summary["iv"] = sum(row["iv"] for row in rows)
        summary["ks"] = max(
            abs(sum(e / events - n / non_events for rate, e, n in rated if rate <= threshold))
            for threshold, _, _ in rated
        )
        wins = sum(e * n * ((a > b) - (a < b)) for a, e, _ in rated for b, _, n in rated)
        summary["gini"] = wins / (events * non_events)
    return summary


def _own_rows(job, rows, numbers, labels, true):
    counts, held = _count(numbers, labels), Counter(true)
    own = []
    for row in rows:
        count, events, _ = counts.get(row["bin"], (0, 0, 0))
        position = sum(size for number, size in held.items() if 0 <= number <= row["bin"])
        own.append(
            {"feature": row["feature"], "bin": row["bin"], "count": count}
            | {"events": events if "label" in job else None}
            | {"position": position if row["kind"] == "range" else None}
        )
    return own


def _stability(numbers, later):
    if not numbers or not later:
        return None
    then, now = Counter(numbers), Counter(later)
    return sum(_woe_and_iv(now[n], then[n], len(later), len(numbers))[1] for n in then | now)


def _screen(rules, features, woe_columns):
    kept = []
    for row in sorted(features, key=lambda row: -round(row["iv"] or 0, 10)):
        name, row["reason"] = row["feature"], None
        if row["missing"] > rules.get("max_missing", 1) * row["count"]:
            row["reason"] = "max_missing"
        elif row["iv"] is not None and row["iv"] < rules.get("min_iv", 0.02):
            row["reason"] = "min_iv"
        elif "max_corr" in rules and any(
            _correlation(woe_columns[name], woe_columns[other]) > rules["max_corr"]
            for other in kept
        ):
            row["reason"] = "max_corr"
        else:
            kept.append(name)
            row["reason"] = "top" if len(kept) > rules.get("top", len(features)) else None
        row["selected"] = row["reason"] is None


def _correlation(x, y):
    return 0 if len(set(x)) == 1 or len(set(y)) == 1 else round(abs(np.corrcoef(x, y)[0, 1]), 10)
