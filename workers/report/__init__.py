"""A finished job as one HTML page, made from one party's results and nothing else."""

from workers.report.page import TABLES, save_report, write_report

__all__ = ["TABLES", "save_report", "write_report"]
