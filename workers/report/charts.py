"""Charts as inline SVG. Leather places the ticks and marks, and the style sheet colours them."""

import math
import re
import xml.etree.ElementTree as ET
from collections.abc import Callable, Sequence
from typing import Any

import leather  # type: ignore[import-untyped]
from markupsafe import Markup

from fedwarren.workers.report.bin_rows import BinRow
from fedwarren.workers.report.formats import brief, letters_wide, shortened

Point = tuple[float, float | None]

_WIDTH = 500
_TOP = 24
_MOST_LABELS = 16
_LABEL_LENGTH = 13
_LETTER_WIDTH = 8
_LETTER_DROP = 4.4  # when slanted
_MOST_DOTS = 60

# Leather repeats these on every element, which would double the size of a long report.
_STYLED_BY_CSS = ["fill", "stroke", "stroke-width", "font-family", "font-size", "text-anchor"]
_LONG_NUMBER = re.compile(r"\d+\.\d{3,}(?:E-\d+)?")


class _Chart:
    """A plotting area with axes around it. Marks are drawn in the order that they are added."""

    def __init__(self, x: Any, y: Any, height: int, sides: tuple[int, int, int]) -> None:
        self._left, right, self._bottom = sides
        self._x, self._y = x, y
        self._size = _WIDTH - self._left - right, height
        self._svg = ET.Element("svg", role="img")

    def add_y_axis(self, title: str, write: Callable[[float], str], second: Any = None) -> None:
        """The axis on the left or, given a second scale, that scale's on the right."""
        axis = self._axis(second or self._y, "left", write)
        heading = ET.SubElement(axis, "text", x="-8", y="-13")
        heading.text = title
        if second:
            axis.set("class", "axis right")
            for text in axis.iter("text"):
                text.set("x", str(self._size[0] + 8))
        self._add(axis)

    def add_x_axis(self, title: str, write: Callable[[float], str]) -> None:
        axis, (width, height) = self._axis(self._x, "bottom", write), self._size
        ET.SubElement(axis, "text", x=str(width / 2), y=str(height + 38)).text = title
        self._add(axis)

    def add_bin_names(self, names: Sequence[str]) -> None:
        """Names under the bins: level if they fit, else slanted, and thinned out if many."""
        width, height = self._size
        is_level = max(map(letters_wide, names)) * _LETTER_WIDTH <= width / len(names)
        group = ET.Element("g", {"class": "bottom" if is_level else "slanted"})
        step = math.ceil(len(names) / _MOST_LABELS)
        for place in reversed(range(len(names) - 1, -1, -step)):
            x, name = float(self._x.project(place, 0, width)), names[place]
            turn = f"translate({x} {height + 17})"
            if not is_level:
                turn = f"translate({x + 4} {height + 13}) rotate(-35)"
                name = shortened(name, min(_LABEL_LENGTH, (self._left + x) / _LETTER_WIDTH + 1))
                self._bottom = max(self._bottom, 18 + round(letters_wide(name) * _LETTER_DROP))
            ET.SubElement(group, "text", transform=turn).text = name
        self._add(group)

    def add(self, style: str, shape: Any, points: Sequence[Point], second: Any = None) -> None:
        if any(y is not None for _, y in points):
            series, scales = leather.Series(points), (self._x, second or self._y)
            marks = shape.to_svg(*self._size, *scales, series, iter(["none"] * 2))
            marks.set("class", style)
            self._add(marks)

    def markup(self, description: str) -> Markup:
        box = f"{-self._left} {-_TOP} {_WIDTH} {_TOP + self._size[1] + self._bottom}"
        self._svg.attrib |= {"viewBox": box, "aria-label": description}
        return Markup(ET.tostring(self._svg, encoding="unicode"))

    def _axis(self, scale: Any, side: str, write: Callable[[float], str]) -> ET.Element:
        axis = leather.Axis(tick_formatter=lambda value, *_: write(float(value)))
        drawn: ET.Element = axis.to_svg(*self._size, scale, side)
        for tick in drawn:
            is_zero = tick[0].get("stroke") == leather.theme.zero_color
            tick.attrib = {"class": "zero"} if is_zero else {}
        return drawn

    def _add(self, group: ET.Element) -> None:
        for element in group.iter():
            element.attrib = {
                name: _LONG_NUMBER.sub(lambda number: f"{float(number[0]):.1f}", value)
                for name, value in element.attrib.items()
                if name not in _STYLED_BY_CSS
            }
        self._svg.append(group)


def counts_and_woe(bins: Sequence[BinRow]) -> Markup:
    """Stacked counts, with WOE on a second axis. Only ranges are joined by the line."""
    chart = _bin_chart(bins, max(row.count for row in bins))
    chart.add_y_axis("rows", brief)
    columns, woes = leather.Columns(), [row.woe for row in bins if row.woe is not None]
    if not woes:
        chart.add("pooled", columns, _by_bin(bins, lambda row: row.count))
    elif any(row.unlabelled for row in bins):
        chart.add("unlabelled", columns, _by_bin(bins, lambda row: row.count))
    if woes:
        chart.add("non-events", columns, _by_bin(bins, lambda row: row.count - row.unlabelled))
        chart.add("events", columns, _by_bin(bins, lambda row: row.events))
    chart.add("hatched", columns, _by_bin(bins, lambda row: row.count if row.is_apart else None))
    if woes:
        # The least span keeps rounding noise from being drawn as a trend.
        woe = leather.Linear(min(-0.05, *woes), max(0.05, *woes))
        chart.add_y_axis("WOE", brief, woe)
        joined = _by_bin(bins, lambda row: row.woe if row.kind == "range" else None)
        chart.add("woe", leather.Line(), joined, woe)
        dots = leather.Dots(radius=3.5 if len(bins) <= _MOST_DOTS else 1)
        chart.add("woe", dots, _by_bin(bins, lambda row: row.woe), woe)
    return chart.markup("Rows and WOE by bin" if woes else "Rows by bin")


def own_and_pooled(bins: Sequence[BinRow]) -> Markup:
    """Each bin's share of the party's own rows, over its share of everyone's."""
    chart = _bin_chart(bins, max(max(row.share or 0, row.own_share or 0) for row in bins))
    chart.add_y_axis("share", _as_percent)
    chart.add("pooled", leather.Columns(), _by_bin(bins, lambda row: row.share))
    chart.add("own", leather.Columns(), _by_bin(bins, lambda row: row.own_share))
    return chart.markup("This party's share of rows in each bin, beside the pooled share")


def residuals(cells: Sequence[tuple[float, float, int]]) -> Markup:
    """Dots at (prediction, residual), larger where more queries fall together."""
    xs, ys, counts = zip(*cells, strict=True)
    (x, x_unit), (y, y_unit) = _scale(min(xs), max(xs)), _scale(min(0, *ys), max(0, *ys))
    chart, most = _Chart(x, y, 260, (62, 28, 44)), max(*counts, 4)
    chart.add_x_axis("prediction", lambda tick: brief(tick * x_unit))
    chart.add_y_axis("residual", lambda tick: brief(tick * y_unit))
    dots = leather.Dots(radius=lambda dot: 1.2 + 2.8 * math.sqrt(counts[dot.i] / most))
    chart.add("residuals", dots, [(across / x_unit, up / y_unit) for across, up, _ in cells])
    return chart.markup("Residuals against predictions")


def roc_curve(points: Sequence[Point]) -> Markup:
    """The share of events caught against that of non-events, over the diagonal of chance."""
    chart = _Chart(leather.Linear(0, 1), leather.Linear(0, 1), 250, (62, 28, 44))
    chart.add_x_axis("non-events caught", _as_percent)
    chart.add_y_axis("events", _as_percent)
    chart.add("chance", leather.Line(), [(0, 0), (1, 1)])
    chart.add("woe", leather.Line(), points)
    return chart.markup("ROC curve")


def calibration(rates: Sequence[tuple[float, float]]) -> Markup:
    """Observed against expected event rates, over the diagonal on which they would agree."""
    most = min(1, max(0.001, *map(max, rates)) * 1.05)
    chart = _Chart(leather.Linear(0, most), leather.Linear(0, most), 250, (62, 28, 44))
    chart.add_x_axis("expected event rate", _as_percent)
    chart.add_y_axis("observed", _as_percent)
    chart.add("chance", leather.Line(), [(0, 0), (most, most)])
    chart.add("woe", leather.Dots(radius=4), rates)
    return chart.markup("Observed against expected event rates")


def _as_percent(share: float) -> str:
    return f"{100 * share:g}%"


def _scale(low: float, high: float) -> tuple[Any, float]:
    """A scale, and the power of ten that it counts in: leather's ticks stop at 25 digits."""
    unit = 10.0 ** math.floor(math.log10(max(abs(low), abs(high)) or 1))
    low, high = low / unit, high / unit
    margin = 0.01 if high - low < 0.01 else 0
    return leather.Linear(low - margin, high + margin), unit


def _bin_chart(bins: Sequence[BinRow], highest: float) -> _Chart:
    chart = _Chart(leather.Ordinal(range(len(bins))), leather.Linear(0, highest), 160, (52, 52, 24))
    chart.add_bin_names([row.short_name for row in bins])
    return chart


def _by_bin(bins: Sequence[BinRow], value: Callable[[BinRow], float | None]) -> list[Point]:
    return list(enumerate(map(value, bins)))
