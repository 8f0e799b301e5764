"""The Python API among other processes: killed, or called in a pool."""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import PEER_REFUSED, UNKNOWN_JOB
from fedwarren.jobs.keys.identity import Identity
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.submitter.journal import Journal
from tests.support.federation import wait_until

HELD_RUN = """
import sys, fedwarren, pandas as pd
def hold(status):
    print(flush=True)
    sys.stdin.read()
people = pd.DataFrame({"id": range(50)})
job = {"kind": "align", "parties": ["a", "b"], "dataset": "people", "id": "id"}
fedwarren.run(job, {"a": people, "b": people}, watch=hold)
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_killed_with_its_whole_group_leaves_nothing_in_tmpdir(short_tmp_path, number):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(short_tmp_path)}
    command = [sys.executable, "-c", HELD_RUN]
    with subprocess.Popen(command, env=environment, process_group=0, **pipes) as process:
        process.stdout.readline()
        held = {path.name for path in short_tmp_path.rglob("*")}
        os.killpg(process.pid, number)
        process.wait()
    assert {"0.parquet", "identity.key", "ledger.db"} <= held
    wait_until(lambda: not any(short_tmp_path.iterdir()), 20)


def look_up(path):
    Journal(path).order("nothing")


def test_an_error_arrives_from_a_pool_and_the_pool_lives_on(tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        error = pool.submit(look_up, tmp_path / "journal.db").exception()
        assert pool.submit(abs, -1).result() == 1
    assert error.reason is UNKNOWN_JOB and "no job 'nothing'" in str(error)


def test_every_field_of_an_error_is_pickled():
    message = envelope.sign(Identity.generate("a"), "ping", "b", "", 0, {})
    refusal = FedwarrenError(PEER_REFUSED, "why", party="a", column="b")
    for error in refusal, envelope.Expired(message):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), vars(copy), copy.args) == (type(error), vars(error), error.args)
