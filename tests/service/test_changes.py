"""What an operator may change, or get wrong, around a running worker."""

import os
import shutil
import signal
import subprocess
import sys

import yaml

from fedwarren.jobs.errors.data import UNWRITABLE_RESULTS
from fedwarren.jobs.errors.service import KIND_REFUSED
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.workers.ledger.allowance import Allowance
from tests.support.transport import raises
from tests.support.workloads import align, binning, knn


def test_sighup_reloads_policy_and_datasets_unless_the_file_is_bad(federate):
    federation = federate()
    _, b = federation.start()
    federation.run(binning("ab"))
    federation.frames["b"]["people"] = federation.frames["b"]["people"][:100]
    federation.frames["b"]["people"].to_parquet(fewer := federation.folder / "fewer.parquet")
    datasets = yaml.safe_load(federation.configs["b"].read_text())["datasets"]
    datasets["people"] = {"path": str(fewer)}
    federation.configure("b", {"kinds": ["align"]}, datasets=datasets)
    b.process.send_signal(signal.SIGHUP)
    b.wait_for("reloaded")
    federation.configs["b"].write_text((good := federation.configs["b"].read_text()) + "oops: 1")
    b.process.send_signal(signal.SIGHUP)
    assert "oops" in b.wait_for("reload-failed")["message"]
    federation.configs["b"].write_text(good)
    federation.assert_done(align("ab"), federation.run(align("ab")))
    with raises(KIND_REFUSED, party="b"):
        federation.run(binning("ab"))


def test_a_key_that_is_rotated_switched_and_removed_between_two_jobs_is_followed(federate):
    federation = federate()
    federation.start()
    federation.run(align("ab"))
    own = KeyFolder(federation.folder / "a" / "keys")
    others = [federation.folder / "b" / "keys", federation.submitter.settings.keys]
    new = own.rotate()
    for folder in map(KeyFolder, others):
        folder.remove("a")
        folder.trust(new)
    own.switch()
    own.remove("a")
    federation.assert_done(align("ab"), federation.run(align("ab")))


def test_results_that_cannot_be_stored_are_found_before_any_party_is_charged(federate):
    federation = federate()
    federation.configure("b", results={"path": str(federation.folder / "shelf" / "results")})
    federation.start()
    shutil.rmtree(federation.folder / "shelf", ignore_errors=True)
    (federation.folder / "shelf").write_text("not a folder")
    job_id = federation.submitter.submit(knn("ab"))
    with raises(UNWRITABLE_RESULTS, party="b"):
        federation.submitter.wait(job_id)
    for party in "ab":
        with federation.ledger(party) as ledger:
            assert not ledger.budgets.balance(Allowance("people", 1, 1000), "jobs").spent


def test_a_kernel_compiles_in_memory_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()  # Files in the way stop even root.
    (script := tmp_path / "script.py").write_text(
        "from fedwarren.workers.mpc.kernels import kernel\nprint(kernel('i8')(lambda n: n + 1)(1))"
    )
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{script}/home")
    done = subprocess.run([sys.executable, script], env=os.environ | nowhere, capture_output=True)
    assert done.stdout == b"2\n", done.stderr
