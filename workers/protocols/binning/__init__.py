"""Binning for parties with the same columns and different rows."""

from workers.protocols.binning.bins import Bins
from workers.protocols.binning.steps import STEPS

__all__ = ["STEPS", "Bins"]
