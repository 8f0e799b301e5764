"""One replica of a party's worker. docs/operations.md follows a job through it."""

from fedwarren.workers.daemon.service import Daemon

__all__ = ["Daemon"]
