"""What parties must agree on changes only on purpose."""

import subprocess
import sys

import pytest

from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.workers.mpc import kernels, parameters
from fedwarren.workers.protocols.registry import steps_of
from tests.wire.cases import CASES
from tests.wire.freeze import ADVICE, FROZEN, HEADING, RECORDERS, freeze, record


@pytest.mark.parametrize("name", RECORDERS)
def test_messages_and_parameters_are_those_of_the_protocol_version(name):
    assert record(name) == (FROZEN / f"{name}.txt").read_text().splitlines(), ADVICE


def test_every_kind_of_job_has_a_frozen_trace():
    traced = {job["kind"] for job, _, _ in CASES.values()}
    assert traced == set(JOB_KINDS), "Add a job to tests/wire/cases.py."


def test_a_released_version_is_never_frozen_again_with_other_messages(tmp_path):
    note = f"This release speaks {HEADING}."
    freeze({"job": ["first"]}, tmp_path, f"# Log\n## Unreleased\n{note}")
    freeze({"job": ["second"]}, tmp_path, f"# Log\n## Unreleased\n{note}")
    with pytest.raises(SystemExit, match="Raise PROTOCOL_VERSION"):
        freeze({"job": ["third"]}, tmp_path, f"# Log\n## Unreleased\n\n## 1.0\n{note}")
    assert (tmp_path / "job.txt").read_text() == "second\n"


def test_no_kernel_has_a_parameter_compiled_into_its_cached_code():
    for kind in JOB_KINDS:
        steps_of(kind)
    read = {name for kernel, _ in kernels._kernels for name in kernel.py_func.__code__.co_names}
    assert read and not read & set(vars(parameters))


def test_the_version_can_be_read_without_a_numerical_library():
    code = f"import sys, {parameters.__name__}; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
