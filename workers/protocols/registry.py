"""Finds the steps of each kind of job."""

import importlib.util
from collections.abc import Mapping
from typing import Any

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import NO_BINS
from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.workers.protocols.steps import Steps


def steps_of(kind: str) -> Steps[Any]:
    steps: Steps[Any] = importlib.import_module(f".{JOB_KINDS[kind].module}", __package__).STEPS
    return steps


def job_after(run: Mapping[str, Any]) -> str:
    """The job to run after a finished one, as YAML, if its kind has an `as_job` module."""
    kind = JOB_KINDS.get(run.get("kind", ""))
    if kind is None or not importlib.util.find_spec(f".{kind.module}.as_job", __package__):
        raise FedwarrenError(NO_BINS)
    text: str = importlib.import_module(f".{kind.module}.as_job", __package__).job_from(run)
    return text
