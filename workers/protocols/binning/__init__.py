"""Binning for parties with the same columns and different rows."""

from typing import TYPE_CHECKING, Any

from fedwarren.workers.protocols.binning.bins import Bins

if TYPE_CHECKING:
    from fedwarren.workers.protocols.binning.steps import STEPS

__all__ = ["STEPS", "Bins"]


def __getattr__(name: str) -> Any:
    """Load the protocol on demand. Its secure core is slow to import, and `Bins` needs none."""
    if name != "STEPS":
        raise AttributeError(name)
    from fedwarren.workers.protocols.binning.steps import STEPS

    return STEPS
