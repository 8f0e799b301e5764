"""How much of a phase is still to go, judged by what this attempt has taken so far."""

import time

from fedwarren.workers.protocols.steps import Phase

# Any less is too little to judge by.
LEAST_SECONDS, LEAST_SHARE = 1.0, 0.001


class Outlook:
    def __init__(self) -> None:
        self._firsts: dict[Phase, tuple[float, int, float]] = {}

    def describe(self, phase: Phase, done: float, traffic: int) -> str:
        """`traffic` is the bytes sent and received so far. It gives "" if there is no telling."""
        now = time.monotonic()
        began, first_traffic, first_done = self._firsts.setdefault(phase, (now, traffic, done))
        if now - began < LEAST_SECONDS or done - first_done < LEAST_SHARE or done >= 1:
            return ""
        ratio = (1 - done) / (done - first_done)
        size, span = _size(ratio * (traffic - first_traffic)), _span(ratio * (now - began))
        return f"about {size} and {span} to go"


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _span(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{max(seconds, 1):.0f} s"
