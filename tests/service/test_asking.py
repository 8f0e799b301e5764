"""A submitter shows only what the parties say, and can ask them."""

import os
import shutil
from contextlib import closing

from fedwarren.jobs.errors.service import JOB_ID_TAKEN, OVERDUE, UNKNOWN_JOB
from fedwarren.jobs.messaging.messages import Answer
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.submitter import inquiry
from fedwarren.jobs.submitter.client import Submitter
from fedwarren.workers.config.settings import WorkerSettings
from tests.support.clock import skip_two_days
from tests.support.federation import headline, wait_until
from tests.support.transport import raises
from tests.support.workloads import align, make_tables

FAST_CLOCK = "import time; now = time.time; time.time = lambda: now() + 7200"


def copy_of_submitter(federation, folder):
    shutil.copytree(federation.submitter_config.parent, folder)
    return folder / "submitter.yaml"


def done_with_reports_lost(federation, folder, job):
    """Submit a job, and let a copy of the submitter's folder take all its reports."""
    federation.reopen_submitter()
    job_id = federation.submitter.submit(job)
    with Submitter(copy_of_submitter(federation, folder)) as copy:
        for worker in federation.running(*job["parties"]):
            worker.wait_for("job-done", job_id=job_id)
        assert copy.status(job_id).state == "done"
    return job_id


def test_a_job_whose_reports_a_copy_took_is_done_to_every_command(trio, tmp_path):
    ids = [done_with_reports_lost(trio, tmp_path / name, align("ab")) for name in "1234"]
    assert trio.submitter.wait(ids[0]).state == "done"
    assert trio.submitter.status(ids[1]).state == "done"
    refused = trio.command("cancel", ids[2])
    assert refused.returncode == 1 and "already finished" in refused.stderr
    assert {each.job_id: each.state for each in trio.submitter.statuses()}[ids[3]] == "done"


def test_with_reports_lost_and_no_worker_a_done_job_is_not_shown_as_ended(
    federate, tmp_path, monkeypatch
):
    federation = federate()
    workers = federation.start()
    job_id = federation.submitter.submit(align("ab"))
    for worker in workers:
        worker.wait_for("job-done")
        worker.stop()
    with Submitter(copy_of_submitter(federation, tmp_path / "copy")) as copy:
        assert copy.status(job_id).state == "done"
    assert headline(federation.submitter.cancel(job_id)) == "queued, cancelling, waiting for a"
    with monkeypatch.context() as patch:
        skip_two_days(patch)
        with raises(OVERDUE, party="a"):
            federation.submitter.wait(job_id)
    federation.start()
    assert federation.submitter.wait(job_id).state == "done"


def test_a_second_machine_follows_and_cancels_jobs_that_it_never_sent(federate, tmp_path):
    federation = federate(make_tables("abc"))
    second = copy_of_submitter(federation, tmp_path / "second")
    a, _ = federation.start("a", "b")
    done, waiting = federation.run(align("ab")), federation.submitter.submit(align("ac"))
    a.wait_for("job-waiting", job_id=waiting)
    with Submitter(second) as submitter:
        assert submitter.status(done).state == "done"
        wait_until(lambda: headline(submitter.status(waiting)) == "queued, waiting for c")
        assert submitter.cancel(waiting).state == "cancelled"
        with raises(UNKNOWN_JOB):
            submitter.status("never-sent")
    assert federation.submitter.status(waiting).state == "cancelled"


def test_a_party_tells_nobody_but_its_submitter_of_a_job(trio):
    job_id = trio.run(align("ab"))
    for party in "bc":  # Both are trusted, and b even took part.
        with closing(Messenger(WorkerSettings.load(trio.configs[party]))) as messenger:
            messenger.connect()
            [reply] = inquiry.ask(messenger, {"a": [job_id]}, with_job=True)
        assert reply.answer == Answer(reply.answer.at, {}, b"", None)


def test_more_jobs_than_one_question_holds_are_all_answered(trio, monkeypatch):
    ids = [trio.run(align("ab")) for _ in range(3)]
    monkeypatch.setattr(inquiry, "MAX_JOBS_ASKED", 2)
    with closing(Messenger(trio.submitter.settings)) as messenger:
        messenger.connect()
        replies = list(inquiry.ask(messenger, {"a": ids}))
    assert [job_id for reply in replies for job_id in reply.answer.statuses] == ids


def test_a_refusal_of_a_taken_id_that_was_lost_is_repeated_on_cancel(trio, tmp_path):
    job_id, [a] = trio.run(align("ab")), trio.running("a")
    trio.reopen_submitter()
    other = copy_of_submitter(trio, tmp_path / "other")
    other.with_name("journal.db").unlink()
    with Submitter(other) as submitter:
        submitter.submit(align("ba"), job_id)
        a.wait_for("job-turned-away", job_id=job_id)
        trio.submitter.statuses()  # takes the refusal
        trio.reopen_submitter()
        assert submitter.status(job_id).state == "queued"
        assert submitter.cancel(job_id).error.reason is JOB_ID_TAKEN


def test_status_names_a_party_whose_clock_is_two_hours_fast(federate, tmp_path):
    federation = federate()
    (tmp_path / "clock").mkdir()
    (tmp_path / "clock/sitecustomize.py").write_text(FAST_CLOCK)
    b = federation.launch("b", env=os.environ | {"PYTHONPATH": str(tmp_path / "clock")})
    federation.start("a")
    b.wait_for("ready")
    job_id = federation.submitter.submit(align("ab"))
    words = "The clock of b is 2 hours ahead"
    assert words in federation.command("status", job_id).stdout
    [warning] = federation.submitter.status(job_id).as_json()["warnings"]
    assert words in warning
    failed = federation.command("submit", federation.job_file(align("ab", timeout=60)), "--wait")
    assert failed.returncode == 1 and words in failed.stderr


def test_submit_in_a_disk_alarm_prints_the_id_of_the_job_that_later_runs(
    federate, private_rabbitmq
):
    federation = federate(broker=private_rabbitmq.url)
    federation.start()
    federation.run(align("ab"))
    private_rabbitmq.ctl("set_disk_free_limit", "1000000GB")
    try:
        federation.running("a")[0].wait_for("broker-alarm")
        failed = federation.command("submit", federation.job_file(align("ab")))
    finally:
        private_rabbitmq.ctl("set_disk_free_limit", "50MB")
    [job_id] = failed.stdout.split()
    assert failed.returncode == 1 and f"{job_id} may still run" in failed.stderr
    federation.assert_done(align("ab"), federation.run(align("ab"), job_id))
    assert len(federation.history("a")) == 2
