"""What version 1 of each stored format looks like, which every later release must open.

`v1/` holds a trial on synthetic data as it was left after three jobs, with its SQLite files as
dumps. Never change it: a new version gets a folder of its own. Its key is for these tests alone.
"""

from contextlib import closing

import pandas as pd
import pytest

import fedwarren
from fedwarren.jobs.errors.service import JOB_BUDGET_SPENT
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.packing import unpack
from fedwarren.jobs.settings import SubmitterSettings
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.jobs.submitter.journal import Journal
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger.audit import read_trail
from fedwarren.workers.ledger.store import Ledger
from tests.formats.samples import thaw
from tests.support.binning_oracle import assert_same_tables, expected_tables
from tests.support.transport import raises
from tests.support.workloads import assert_pooled_answer, binning, knn

PARTIES = ["bank", "telco"]
JOBS = {"bins": binning(PARTIES, encode="woe"), "scores": knn(PARTIES)}
STATES = {"bins": "done", "scores": "done", "refused": "failed"}


@pytest.fixture
def trial(tmp_path):
    return thaw("v1", tmp_path)


def tables_of(trial, party):
    datasets = WorkerSettings.load(trial / party / "worker.yaml").datasets
    return {name: pd.read_csv(source.path) for name, source in datasets.items()}


@pytest.mark.parametrize("job_id", JOBS)
def test_results_in_a_folder_and_in_a_database_give_the_pooled_answer_and_a_report(trial, job_id):
    results = {
        party: fedwarren.read_worker_result(trial / party / "worker.yaml", job_id)
        for party in PARTIES
    }
    job, tables = JOBS[job_id], {party: tables_of(trial, party) for party in PARTIES}
    if job["kind"] == "knn":
        assert_pooled_answer(job, tables, results.get)
    else:
        # These bins were counted without groups, and have no column `exact`.
        expected = expected_tables(job, tables, floors=dict.fromkeys(PARTIES, 1))
        for party, own in expected.items():
            del own["features"]["exact"]
            assert_same_tables(results[party], own)
    for result in results.values():
        assert job_id in result.write_report(trial / "report.html").read_text(encoding="utf-8")


def test_stored_bins_put_rows_where_the_job_did(trial):
    result = fedwarren.read_result(trial / "bank/results/bank/bins")
    applied = result.transformer().transform(tables_of(trial, "bank")["loans"])
    pd.testing.assert_frame_equal(applied, result["binned"].drop(columns="id"))


def test_a_ledger_keeps_its_audit_trail_and_what_its_budgets_have_spent(trial):
    settings = WorkerSettings.load(trial / "bank/worker.yaml")
    trail = {entry["job_id"]: entry for entry in read_trail(settings.ledger_place, "bank")}
    assert {job_id: entry["state"] for job_id, entry in trail.items()} == STATES
    assert trail["scores"]["queries"] == 5 and trail["scores"]["disclosed"]
    assert trail["refused"]["code"] == "disclosure-refused"
    with closing(Ledger(settings.ledger_place, "bank")) as ledger, raises(JOB_BUDGET_SPENT):
        job = ledger.jobs.get("scores").order.job
        ledger.budgets.check_job("another", settings.policy.allowances(job, "jobs"))


def test_a_journal_keeps_how_its_jobs_ended(trial):
    settings = SubmitterSettings.load(trial / "submitter/submitter.yaml")
    with closing(Journal(settings.journal)) as journal:
        assert {job_id: journal.status(job_id).state for job_id in journal.job_ids()} == STATES


def test_a_key_folder_keeps_its_key_and_whom_it_trusted(trial):
    keyring = KeyFolder(trial / "bank/keys").keyring()
    with closing(Journal(trial / "submitter/journal.db")) as journal:
        _, signer, digest, _, _ = unpack(journal.order("bins").signed)
    assert [each.digest for each in keyring.certificates(signer)] == [digest]
    order = Order.sign(keyring.identity, "new", parse_job(JOBS["bins"]), "federation")
    assert Order.verify(keyring, order.signed, "federation").submitter == "bank"
