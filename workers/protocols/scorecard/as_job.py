"""A scorecard is exported as a job just as its bins are."""

from fedwarren.workers.protocols.binning.as_job import job_from

__all__ = ["job_from"]
