"""Private alignment: finding the ids that all parties hold, and nothing of the others."""

from fedwarren.workers.protocols.alignment.job import STEPS
from fedwarren.workers.protocols.alignment.protocol import align, disclosed

__all__ = ["STEPS", "align", "disclosed"]
