"""A logistic regression on the WOE columns of parties with the same columns and different rows."""

from fedwarren.workers.protocols.scorecard.steps import STEPS

__all__ = ["STEPS"]
