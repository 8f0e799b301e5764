"""Nearest neighbours between parties with the same people and different columns."""

from fedwarren.workers.protocols.knn.job import STEPS

__all__ = ["STEPS"]
