"""Real processes on real RabbitMQ, killed and frozen. benchmarks/kills.py tries every phase."""

import os
import resource
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import OVERDUE, TIMED_OUT
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.messaging.messages import JobState
from fedwarren.jobs.submitter.tracker import NO_ANSWER
from fedwarren.workers.ledger.attempts import WHOLE, Attempt
from tests.service.gate import add_gate, freeze, gate_shut, process_state
from tests.support.clock import skip_two_days
from tests.support.federation import COMMAND, PATIENCE, fedwarren, headline, wait_until
from tests.support.transport import raises
from tests.support.workloads import align, binning, knn, make_tables

JOB = knn("ab")


@pytest.fixture
def pair(federate):
    return add_gate(federate(), "b")


@contextmanager
def caught(federation, job=JOB):
    """Submit a job, and hold it once it runs at a and b. Gives its id."""
    with gate_shut(federation):
        job_id = federation.submitter.submit(job)
        for worker in federation.running("a", "b"):
            worker.wait_for("attempt-started", job_id=job_id)
        yield job_id


def kill_the_leader_once_all_have_staged(pair):
    a, _ = pair.start()
    with caught(pair) as job_id:
        wait_until(lambda: pair.submitter.status(job_id).state == JobState.RUNNING)
        freeze(a)
    wait_until(lambda: pair.has_staged("a", job_id) and pair.has_staged("b", job_id))
    a.kill()
    return job_id


def is_alive(pid):
    state = process_state(pid)
    return bool(state) and not state.startswith("Z")


def codes(federation, party, job_id):
    return [attempt["code"] for attempt in federation.history(party, job_id)[0]["attempts"]]


def finish(federation, job_id, job=JOB):
    federation.submitter.wait(job_id)
    federation.assert_done(job, job_id)
    wait_until(lambda: not list((federation.folder / "results").glob("*/.*")))


def test_a_job_waits_for_a_party_that_never_ran_and_holds_up_no_other(federate):
    federation = federate(make_tables("abc"))
    waiting = [federation.submitter.submit(kind("ab")) for kind in [binning, *[align] * 19]]
    assert headline(federation.submitter.status(waiting[0])) == "queued, waiting for a"
    a, _ = federation.start("a", "c")
    federation.assert_done(align("ac"), federation.run(align("ac")))
    assert {event["job_id"] for event in a.events("job-waiting", peer="b")} == set(waiting)
    assert "waiting for b" in federation.command("status", waiting[-1]).stdout

    with raises(TIMED_OUT, party="b"):
        federation.run(binning("abc", timeout=4))

    federation.start("b")
    for job_id in waiting:
        federation.submitter.wait(job_id)
        assert codes(federation, "a", job_id) == [None]
    federation.assert_done(binning("ab"), waiting[0])


def test_a_submitter_that_the_leader_does_not_trust_is_pointed_to_check(federate):
    federation = federate(make_tables("abc"))
    KeyFolder(federation.folder / "a" / "keys").remove("submitter")
    a, _ = federation.start("a", "b")
    submitter = federation.submitter
    refused, waiting = submitter.submit(align("ab")), submitter.submit(align("bc"))
    a.wait_for("message-refused")
    wait_until(lambda: submitter.status(waiting).waiting_for == "c")

    assert submitter.status(refused).describe() == f"queued, waiting for a. {NO_ANSWER.format('a')}"
    assert submitter.status(waiting).warnings == (NO_ANSWER.format("c"),)
    checked = fedwarren("check", federation.submitter_config)
    assert "FAILED  peer a" in checked.stdout and "trusts submitter's certificate" in checked.stdout


def test_a_job_times_out_or_is_cancelled_with_no_worker_and_never_runs(federate, monkeypatch):
    federation = federate()
    cancelled = federation.submitter.submit(binning("ab"))
    assert "No party has answered" in federation.command("cancel", cancelled).stderr
    assert headline(federation.submitter.status(cancelled)) == "queued, cancelling, waiting for a"
    late = federation.command("submit", federation.job_file(align("ab", timeout=0.5)), "--wait")
    assert late.returncode == 1 and "waited for a" in late.stderr
    late_by_one_clock = federation.submitter.submit(align("ab"))
    with monkeypatch.context() as patch:
        skip_two_days(patch)
        overdue = federation.submitter.status(late_by_one_clock)
        assert headline(overdue) == "queued, overdue, waiting for a"

    federation.start()
    federation.run(knn("ab"))
    states = {cancelled: "cancelled", late.stdout.strip(): "failed", late_by_one_clock: "failed"}
    for job_id, state in states.items():
        assert federation.submitter.status(job_id).state == state
        for party in "ab":
            [entry] = federation.history(party, job_id)
            assert (entry["state"], entry["attempts"]) == (state, [])


def test_cancel_stops_a_running_job_even_in_a_process_that_does_not_listen(pair):
    _, b = pair.start()
    with caught(pair) as job_id:
        os.kill(stuck := b.job_pid(), signal.SIGSTOP)
        assert pair.submitter.cancel(job_id).state == JobState.CANCELLED
    finish(pair, pair.submitter.submit(binning("ab")), binning("ab"))
    wait_until(lambda: not is_alive(stuck))
    for party in "ab":
        [entry] = pair.history(party, job_id)
        assert entry["state"] == "cancelled" and "may have learned" in entry["disclosed"][-1]
        assert not pair.result_folder(party, job_id).exists()


@pytest.mark.parametrize("victim", "ab")
def test_a_killed_worker_leaves_no_orphan_and_the_job_is_done_once(pair, victim):
    workers = dict(zip("ab", pair.start(), strict=True))
    with caught(pair) as job_id:
        workers[victim].kill()
        wait_until(lambda: not is_alive(workers[victim].job_pid()))
    pair.start(victim)
    finish(pair, job_id)
    assert [bool(code) for code in codes(pair, "a", job_id)] == [True, False]


def test_a_party_killed_between_the_two_commits_commits_when_it_is_back(pair):
    a, b = pair.start()
    with caught(pair) as job_id:
        freeze(b)  # Its job process goes on, and stages.
    a.wait_for("job-done", job_id=job_id)
    b.kill()
    assert pair.result_folder("a", job_id).exists() and not pair.result_folder("b", job_id).exists()
    assert headline(pair.submitter.status(job_id)) == "running, committing, waiting for b"
    assert pair.command("cancel", job_id).returncode == 1
    pair.start("b")
    finish(pair, job_id)
    assert codes(pair, "a", job_id) == [None]


def test_tables_staged_for_a_leader_that_died_undecided_are_not_the_result(pair):
    job_id = kill_the_leader_once_all_have_staged(pair)
    assert not any(pair.result_folder(party, job_id).exists() for party in "ab")
    pair.start("a")
    finish(pair, job_id)
    assert codes(pair, "a", job_id) == ["worker-died", None]


def test_a_job_whose_leader_died_with_its_decision_is_never_shown_as_ended(pair, monkeypatch):
    job_id = kill_the_leader_once_all_have_staged(pair)
    with pair.ledger("a") as ledger:  # what the leader would have done next
        [row], order = ledger.attempts.of_job(job_id), ledger.jobs.get(job_id).order
        assert ledger.leases.complete(order, Attempt(job_id, row.attempt, WHOLE))

    with monkeypatch.context() as patch:
        skip_two_days(patch)
        for module in ("client", "tracker"):
            patch.setattr(f"fedwarren.jobs.submitter.{module}.LAST_WORD_SECONDS", 0.2)
        with raises(OVERDUE, party="a"):
            pair.submitter.wait(job_id)
        assert headline(pair.submitter.cancel(job_id)) == "running, overdue, waiting for a"
    pair.start("a")
    finish(pair, job_id)


def test_a_killed_broker_and_a_killed_submitter_lose_no_job(federate, private_rabbitmq):
    federation = add_gate(federate(broker=private_rabbitmq.url), "b")
    a, _ = federation.start()
    job = federation.job_file(JOB)
    command = [*COMMAND, "submit", job, "--config", federation.submitter_config, "--wait"]

    def submit(job_id):
        process = subprocess.Popen([*command, "--job-id", job_id], stdout=subprocess.DEVNULL)
        a.wait_for("attempt-started", job_id=job_id)
        return process

    with gate_shut(federation), submit("one") as first:
        first.kill()
    finish(federation, "one")
    private_rabbitmq.save_queues()
    with gate_shut(federation):
        second = submit("two")
        private_rabbitmq.kill()
    try:
        private_rabbitmq.start()
        assert second.wait(PATIENCE) == 0
    finally:
        second.kill()
    finish(federation, "two")
    assert "broker-lost" in codes(federation, "a", "two")


def test_a_job_that_keeps_dying_fails_after_three_attempts_and_the_daemon_lives(pair):
    _, b = pair.start()
    with caught(pair) as job_id:
        for attempt in 1, 2, 3:
            wait_until(lambda n=attempt: len(b.events("attempt-started")) == n)
            b.kill_job_process()
        # If b is slow to say why, a has only its silence to go by.
        with pytest.raises(FedwarrenError, match=r"at b was killed|of b stopped answering"):
            pair.submitter.wait(job_id)
    pair.run(binning("ab"))
    assert len(codes(pair, "a", job_id)) == 3 and "job-process-died" in codes(pair, "a", job_id)
    assert not any(job_id in str(path) for party in "ab" for path in pair.files(party))


def test_a_frozen_peer_is_named_and_the_next_job_runs(federate):
    federation = add_gate(federate(make_tables("abc")), "b")
    federation.configure("a", peer_timeout=2)
    _, b, _ = federation.start()
    with caught(federation) as job_id:
        os.kill(b.job_pid(), signal.SIGSTOP)
        b.process.send_signal(signal.SIGSTOP)
    federation.run(binning("ac"))
    assert headline(federation.submitter.status(job_id)) == "queued, waiting for b"
    assert codes(federation, "a", job_id) == ["peer-lost"]


@pytest.mark.skipif(not Path("/proc").exists(), reason="needs prlimit")
def test_a_full_disk_fails_the_job_with_no_tables_anywhere(federate):
    ids = np.arange(200_000)
    wide = pd.DataFrame(np.random.default_rng(0).random((len(ids), 8))).add_prefix("x")
    federation = federate(
        {"a": {"people": pd.DataFrame({"id": ids})}, "b": {"people": wide.assign(id=ids)}}
    )
    _, b = federation.start()
    resource.prlimit(b.job_pid(), resource.RLIMIT_FSIZE, (8 << 20, 8 << 20))
    failed = federation.command("submit", federation.job_file(align("ab")), "--wait")
    assert failed.returncode == 1 and "disk" in failed.stderr and " b" in failed.stderr
    wait_until(lambda: not federation.files("a") and not federation.files("b"))


def test_sigterm_lets_a_job_finish(pair):
    workers = pair.start()
    with caught(pair) as job_id:
        for worker in workers:
            worker.process.terminate()
            worker.wait_for("stopping")
    assert [worker.process.wait(PATIENCE) for worker in workers] == [0, 0]
    finish(pair, job_id)


def test_a_job_handed_back_on_sigterm_uses_no_attempt(federate):
    pair = add_gate(federate(), "a")
    for party in "ab":
        pair.configure(party, shutdown_grace=0)
    with gate_shut(pair):
        pair.start()
        job_id = pair.submitter.submit(JOB)
        for attempt, party in enumerate("abb", 1):
            wait_until(lambda n=attempt: _attempts_started(pair) == [n, n])
            [worker] = pair.running(party)
            assert worker.stop() == 0
            if attempt < 3:
                pair.start(party)
    pair.start("b")
    finish(pair, job_id)
    assert codes(pair, "a", job_id) == ["stopping"] * 3 + [None]
    assert [pair.history(party, job_id)[0]["queries"] for party in "ab"] == [20, 20]


def _attempts_started(pair):
    return [sum(len(each.events("attempt-started")) for each in pair.workers[p]) for p in "ab"]


@pytest.mark.skipif(not Path("/proc").exists(), reason="needs prlimit")
@pytest.mark.parametrize("party", "ab")
def test_a_ledger_that_cannot_grow_fails_jobs_until_there_is_room(federate, party):
    federation = federate()
    federation.start()
    federation.run(align("ab"))
    [worker] = federation.running(party)
    worker.wait_for("job-done")
    endless = resource.RLIM_INFINITY
    resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (1 << 14, endless))
    with pytest.raises(FedwarrenError, match=f"ledger of {party} is full"):
        federation.run(binning("ab"))
    resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (endless, endless))
    federation.assert_done(binning("ab"), federation.run(binning("ab")))
