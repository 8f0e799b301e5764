"""Binning for parties with the same people and different columns, one of whom has the labels."""

from fedwarren.workers.protocols.vertical_binning.steps import STEPS

__all__ = ["STEPS"]
