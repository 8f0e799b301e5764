"""What commands tell people. All but tables goes to stderr: stdout is for what scripts read."""

import sys
import time
from collections.abc import Iterable, Sequence
from typing import Self

QUIET_SECONDS = 1.0
LOGGED_EVERY_SECONDS = 5.0


def printable(text: str) -> str:
    """Text from elsewhere, without the characters that would steer a terminal."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns, to stdout."""
    cells = [[printable("" if cell is None else str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


class ProgressLine:
    """Says what long work is doing: in one changing line on a terminal, else now and then."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._next = self._start + QUIET_SECONDS
        self._shown = ""

    def show(self, text: str) -> None:
        now = time.monotonic()
        if now < self._next:
            return
        line = f"{now - self._start:4.0f} s  {printable(text)}"
        if sys.stderr.isatty():
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        elif text != self._shown:
            say(line)
            self._next = now + LOGGED_EVERY_SECONDS
        self._shown = text

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def share_of(part: int, whole: int, what: str) -> str:
    # Rounded down, so that 100% means all.
    return f"{part:,} of {whole:,} {what} ({part * 1000 // max(whole, 1) / 10:g}%)"
