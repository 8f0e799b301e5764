"""Ledgers that are deleted under their workers, or restored from a backup."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from fedwarren.jobs.errors.data import UNWRITABLE_RESULTS
from fedwarren.jobs.errors.service import LEDGER_LOST, TABLES_LOST
from fedwarren.jobs.submitter.client import Submitter
from fedwarren.workers.ledger import schema
from fedwarren.workers.ledger.store import Ledger
from tests.service.gate import add_gate, gate_shut
from tests.support.federation import fedwarren, wait_until
from tests.support.transport import raises
from tests.support.workloads import align, knn

JOB = knn("ab")


def delete_ledger(federation, party):
    for path in (federation.folder / party).glob("ledger.db*"):
        path.unlink()


def done_and_backed_up_meanwhile(federate):
    pair = add_gate(federate(), "b")
    workers = pair.start()
    with gate_shut(pair):
        job_id = pair.submitter.submit(JOB)
        for worker in workers:
            worker.wait_for("attempt-started")
            with closing(sqlite3.connect(worker.log.with_name("ledger.db"))) as ledger:
                ledger.execute("VACUUM INTO ?", [str(worker.log.with_name("backup.db"))])
    pair.submitter.wait(job_id)
    assert [worker.stop() for worker in workers] == [0, 0]
    return pair, job_id


def restore(federation, parties):
    for party in parties:
        delete_ledger(federation, party)
        shutil.copy(
            federation.folder / party / "backup.db", federation.folder / party / "ledger.db"
        )


def ends(federation, job_id):
    def entries():
        found = [federation.history(party, job_id)[0] for party in "ab"]
        return all(entry["ended"] for entry in found) and found

    return wait_until(entries)


@pytest.mark.parametrize("party", "ab")
def test_a_worker_whose_ledger_is_deleted_takes_no_work_and_says_why(federate, party):
    federation = federate()
    federation.configure(party, monitor={"port": 0})
    federation.start()
    [worker] = federation.running(party)
    delete_ledger(federation, party)
    worker.kill_job_process()
    job_id = federation.submitter.submit(align("ab"))
    worker.wait_for("trouble", code="ledger-lost", job_id=job_id)

    port = worker.wait_for("monitor-on")["port"]
    health = fedwarren("health", federation.configs[party], "--monitor-port", port)
    assert health.returncode == 1 and "was deleted or replaced" in health.stderr
    assert f"ledger of {party} was deleted" in federation.submitter.status(job_id).describe()
    assert not federation.files("a") and not federation.files("b")

    assert worker.stop() == 0
    federation.start(party)
    federation.assert_done(align("ab"), federation.submitter.wait(job_id).job_id)


@pytest.mark.parametrize("suffix", ["", "-wal", "-shm"])
def test_the_loss_of_any_file_of_a_ledger_is_noticed_though_it_is_made_again(tmp_path, suffix):
    with closing(Ledger(str(tmp_path / "ledger.db"), "a")) as ledger:
        (tmp_path / f"ledger.db{suffix}").unlink()
        (tmp_path / f"ledger.db{suffix}").touch()
        with raises(LEDGER_LOST):
            ledger.jobs.get("job")


def test_a_postgresql_ledger_that_is_dropped_and_made_again_is_noticed(postgres_url):
    Ledger(postgres_url, "a").close()
    with closing(Ledger(postgres_url, "a")) as ledger:
        schema.metadata.drop_all(sa.create_engine(postgres_url, poolclass=sa.NullPool))
        Ledger(postgres_url, "a").close()
        with raises(LEDGER_LOST):
            ledger.jobs.get("job")


@pytest.mark.parametrize("restored", ["ab", "a", "b"])
def test_a_ledger_backed_up_during_a_job_and_restored_after_it_has_it_done(federate, restored):
    pair, job_id = done_and_backed_up_meanwhile(federate)
    disclosed = [entry["disclosed"] for entry in ends(pair, job_id)]
    restore(pair, restored)
    assert pair.history(restored[0], job_id)[0]["state"] == "running"
    workers = pair.start()
    assert [entry["disclosed"] for entry in ends(pair, job_id)] == disclosed
    pair.assert_done(JOB, job_id)
    assert not any(worker.events("attempt-started") for worker in workers)


@pytest.mark.parametrize("party", "ab")
def test_tables_that_a_backup_holds_as_staged_are_committed_on_a_peers_word(federate, party):
    pair, job_id = done_and_backed_up_meanwhile(federate)
    [attempt] = pair.history(party, job_id)[0]["attempts"]
    folder = pair.result_folder(party, job_id)
    folder.rename(folder.with_name(f".{job_id}.{attempt['attempt']}.staged"))
    restore(pair, party)
    pair.start()
    pair.running(party)[0].wait_for("job-done")
    pair.assert_done(JOB, job_id)


def test_a_party_restored_to_before_its_tables_says_that_they_are_lost(federate):
    pair, job_id = done_and_backed_up_meanwhile(federate)
    shutil.rmtree(pair.result_folder("b", job_id))
    restore(pair, "b")
    pair.start()
    assert [entry["code"] for entry in ends(pair, job_id)] == [None, "tables-lost"]
    pair.submitter.close()
    pair.submitter_config.with_name("journal.db").unlink()
    with Submitter(pair.submitter_config) as second:
        wait_until(lambda: second.status(job_id).state == "failed")
        assert second.status(job_id).error.reason is TABLES_LOST


def test_with_new_ledgers_results_settle_their_own_job_and_no_other(federate):
    pair = federate()
    workers = pair.start()
    for job_id in "same", "other":
        pair.run(align("ab"), job_id)
    for party, worker in zip("ab", workers, strict=True):
        worker.stop()
        delete_ledger(pair, party)
    pair.submitter_config.with_name("journal.db").unlink()
    pair.reopen_submitter()
    workers = pair.start()
    pair.assert_done(align("ab"), pair.run(align("ab"), "same"))
    assert not any(worker.events("attempt-started") for worker in workers)
    with raises(UNWRITABLE_RESULTS):
        pair.run(JOB, "other")
