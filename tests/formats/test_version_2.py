"""What version 2 of the ledger and the journal look like, which every later release must open.

`v2/` holds dumps of them after three jobs on synthetic data, and the keys and config that go with
them. Never change it. Its key is for these tests alone.
"""

from contextlib import closing

import pytest

from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.submitter.journal import Journal
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger.audit import read_budgets, read_trail
from fedwarren.workers.ledger.store import Ledger
from tests.formats.samples import thaw

STATES = {"bins": "done", "scores": "done", "refused": "failed"}


@pytest.fixture
def trial(tmp_path):
    return thaw("v2", tmp_path)


def test_a_ledger_keeps_its_audit_trail_and_its_repeated_charges(trial):
    settings = WorkerSettings.load(trial / "bank/worker.yaml")
    trail = {entry["job_id"]: entry for entry in read_trail(settings.ledger_place, "bank")}
    assert {job_id: entry["state"] for job_id, entry in trail.items()} == STATES
    assert (trail["scores"]["datasets"], trail["scores"]["queries"]) == (["people", "asked"], 5)
    assert "0 left of 1" in trail["refused"]["error"]
    limits = {name: rule.budget for name, rule in settings.policy.datasets.items()}
    budgets = read_budgets(settings.ledger_place, "bank", limits)
    standing = {
        (each["dataset"], each["budget"]): (each["spent"], each["left"]) for each in budgets
    }
    assert standing["loans", "jobs"] == (2, None)
    assert (standing["people", "jobs"], standing["people", "queries"]) == ((1, 0), (5, 99_995))


def test_a_ledger_keeps_its_boundaries(trial):
    with closing(Ledger(str(trial / "bank/ledger.db"), "bank")) as ledger:
        assert ledger.boundaries("loans").read("late", ["age", "région"]) == {
            "age": [(30.0, ""), (45.5, ""), (38.0, "")],
            "région": [(0.0, "Île-de-France")],
        }


def test_a_journal_keeps_its_jobs_as_they_were_signed_and_how_they_ended(trial):
    keyring = KeyFolder(trial / "bank/keys").keyring()
    with closing(Journal(trial / "submitter/journal.db")) as journal:
        assert {job_id: journal.status(job_id).state for job_id in journal.job_ids()} == STATES
        order = journal.order("bins")
    assert Order.verify(keyring, order.signed, "lenders") == order
