"""Submitting jobs, and keeping what their parties report."""
