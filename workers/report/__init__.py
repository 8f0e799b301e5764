"""A finished job as one HTML page, made from one party's results and nothing else."""

from fedwarren.workers.report.page import save_report, tables_needed, write_report

__all__ = ["save_report", "tables_needed", "write_report"]
