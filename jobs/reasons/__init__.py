"""Every cause of failure, a module to a topic. Importing this fills `Reason.by_code`."""

from jobs.reasons import alignment, binning, data, knn, service, transport

__all__ = ["alignment", "binning", "data", "knn", "service", "transport"]
