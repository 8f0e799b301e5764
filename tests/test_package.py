"""The package's shape: one import name, and kinds of job that are each declared once."""

import importlib
import subprocess
import sys
from pathlib import Path
from typing import Literal

import pytest

from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.workers.protocols.registry import steps_of
from fedwarren.workers.protocols.steps import Steps

ROOT = Path(__file__).parents[1]
USERS_SCRIPT = """
import pandas as pd
import fedwarren, jobs, workers

tables = {party: pd.DataFrame({"id": ids}) for party, ids in {"a": [1, 2], "b": [2, 3]}.items()}
job = {"kind": "align", "parties": ["a", "b"], "dataset": "d", "id": "id"}
print(fedwarren.run(job, tables)["a"]["aligned"]["id"].tolist(), jobs.OWNER, workers.OWNER)
"""


def test_a_job_runs_beside_the_users_own_jobs_and_workers_modules(tmp_path):
    for name in ("jobs", "workers"):
        (tmp_path / f"{name}.py").write_text("OWNER = 'user'")
    (tmp_path / "etl.py").write_text(USERS_SCRIPT)
    done = subprocess.run([sys.executable, "etl.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "[2] user user\n", done.stderr


def test_the_install_adds_no_other_import_name():
    code = "from importlib.util import find_spec; print(find_spec('jobs'), find_spec('workers'))"
    done = subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True)
    assert done.stdout == "None None\n", done.stderr


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_each_kind_leads_to_its_steps_and_its_page(kind):
    module = JOB_KINDS[kind].module
    assert isinstance(steps_of(kind), Steps)
    assert callable(importlib.import_module(f"fedwarren.workers.report.{module}").describe)
    assert (ROOT / "workers/report/templates" / f"{module}.html").exists()


def test_a_kind_that_does_not_say_which_columns_it_uses_cannot_be_made():
    class Careless(BaseJob):
        kind: Literal["careless"]

    with pytest.raises(TypeError, match=r"features_at.*labels_at"):
        Careless(kind="careless", parties=["a", "b"])
