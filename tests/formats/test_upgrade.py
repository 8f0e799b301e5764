"""Real workers take over version 1's ledgers and configs, and its submitter carries on."""

import time
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import CANCELLED, NOT_OF_FEDERATION
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.messaging.messages import JobState, Report
from fedwarren.jobs.packing import pack
from fedwarren.jobs.submitter.client import Submitter
from fedwarren.workers.commit.forgetting import forget_job
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger.audit import read_trail
from tests.formats.samples import run_sql, thaw
from tests.support.federation import Worker, wait_until
from tests.support.transport import raises
from tests.support.workloads import binning, knn

PARTIES = ["bank", "telco"]
JOBS = {"bins": binning(PARTIES, encode="woe"), "scores": knn(PARTIES)}


@pytest.fixture
def trial(tmp_path, rabbitmq_url):
    """The samples have only the bank's key and ledger, so the others get theirs here."""
    folder = thaw("v1", tmp_path)
    keys = {name: KeyFolder(folder / name / "keys") for name in [*PARTIES, "submitter"]}
    certificates = {name: keys[name].create(name) for name in ("telco", "submitter")}
    certificates["bank"] = keys["bank"].keyring().identity.certificate
    for name, own in keys.items():
        for other in certificates.keys() - {name}:
            own.trust(certificates[other])
    ledger = (folder / "bank/ledger.sql").read_text()
    run_sql(folder / "telco/ledger.db", f"{ledger} UPDATE fedwarren_ledger SET party = 'telco'")
    for config in folder.glob("*/*.yaml"):
        config.write_text(yaml.dump(yaml.safe_load(config.read_text()) | {"broker": rabbitmq_url}))
    return folder


@contextmanager
def workers_of(trial):
    with ExitStack() as stack:
        workers = [Worker(trial / p / "worker.yaml", trial / p / "log") for p in PARTIES]
        for worker in workers:
            stack.callback(worker.kill)
        for worker in workers:
            worker.wait_for("ready")
        yield
        assert not any(each.events("attempt-started") or each.events("bug") for each in workers)


def history(trial, party):
    return {each["job_id"]: each for each in read_trail(str(trial / party / "ledger.db"), party)}


def test_a_finished_job_is_resubmitted_from_its_journal_or_a_new_one_and_does_not_run(trial):
    with workers_of(trial):
        before = [history(trial, party) for party in PARTIES]
        for _ in "old", "new":
            with Submitter(trial / "submitter/submitter.yaml") as submitter:
                for job_id, job in JOBS.items():
                    assert submitter.wait(submitter.submit(job, job_id)).state == "done"
            (trial / "submitter/journal.db").unlink()
        assert [history(trial, party) for party in PARTIES] == before


def test_each_unfinished_job_ends_in_the_same_way_everywhere(trial):
    """`bins` was running, `scores` was decided long ago, and `refused` was still on the broker."""
    reopen = "UPDATE fedwarren_jobs SET state = 'running', ended = NULL, winner = NULL, due = 9e9"
    deadlines = f"SET deadline = {time.time()} + IIF(job_id = 'scores', -3600, 3600)"
    for party, undecided in ("bank", "'bins'"), ("telco", "'bins', 'scores'"):
        script = f"{reopen} WHERE job_id IN ({undecided}); UPDATE fedwarren_jobs {deadlines};"
        script += "DELETE FROM fedwarren_jobs WHERE job_id = 'refused'"
        run_sql(trial / party / "ledger.db", script)
    run_sql(trial / "submitter/journal.db", f"DELETE FROM reports; UPDATE jobs {deadlines}")

    with Submitter(trial / "submitter/submitter.yaml") as submitter:
        assert not any(status.state.is_final for status in submitter.statuses())
        with workers_of(trial):
            assert submitter.wait("scores").state == "done"
            with raises(NOT_OF_FEDERATION):
                submitter.wait("bins")
            # Signed anew, it gets as far as the policy.
            assert wait_until(lambda: submitter.status("refused").error).reason.fault.exit_code == 3
            for party in PARTIES:
                wait_until(lambda p=party: history(trial, p)["bins"]["code"] == "not-of-federation")
                assert history(trial, party)["scores"]["state"] == "done"


def test_an_end_that_was_only_the_old_submitters_own_word_gives_way_to_the_parties(trial):
    word = pack(Report(JobState.CANCELLED, FedwarrenError(CANCELLED)).body("bank")).hex()
    script = f"DELETE FROM reports; INSERT INTO reports VALUES ('bins', '', X'{word}')"
    run_sql(trial / "submitter/journal.db", f"{script}; DELETE FROM jobs WHERE job_id != 'bins'")
    with Submitter(trial / "submitter/submitter.yaml") as submitter:
        assert submitter.status("bins").state == "cancelled"
        with workers_of(trial):
            assert submitter.status("bins").state == "done"


def test_a_job_of_version_1_can_be_forgotten(tmp_path):
    folder = thaw("v1", tmp_path)
    forget_job(WorkerSettings.load(folder / "bank/worker.yaml"), "scores")
    assert [path.name for path in (folder / "bank/results/bank").iterdir()] == ["bins"]
    assert history(folder, "bank")["scores"]["forgotten"]
