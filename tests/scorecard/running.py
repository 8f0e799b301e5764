"""Shorthand for running scorecard jobs on DataFrames."""

import pandas as pd

from fedwarren.workers.protocols.scorecard import STEPS
from tests.binning.running import arrange
from tests.support.jobs import run_job

EXACT = ["small-bins"]
JOB = {"kind": "scorecard", "dataset": "rows", "id": "customer", "label": "bad", "encode": "woe"}


def run(fields, parts, later=None, allow=EXACT, received=None, guards=None):
    return run_job(STEPS, JOB | fields, arrange(parts, later), allow, received, guards)


def table(outcomes, name, party="a"):
    return outcomes[party].tables[name].to_pandas()


def coefficients(outcomes):
    return table(outcomes, "coefficients").set_index("feature")


def pooled(outcomes, name):
    return pd.concat([table(outcomes, name, party) for party in outcomes], ignore_index=True)


def dropped(outcomes):
    """The first word of each reason for rejecting a feature."""
    features = table(outcomes, "features").query("not selected")
    return dict(zip(features["feature"], features["reason"].str.split(":").str[0], strict=True))
