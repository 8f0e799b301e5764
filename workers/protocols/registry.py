"""Finds the steps of each kind of job."""

import importlib
from typing import Any

from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.workers.protocols.steps import Steps


def steps_of(kind: str) -> Steps[Any]:
    steps: Steps[Any] = importlib.import_module(f".{JOB_KINDS[kind].module}", __package__).STEPS
    return steps
