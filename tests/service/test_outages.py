"""Trouble that is slower than a kill: a broker's alarms, and lines that fall silent."""

import time

import pytest
import yaml

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BROKER_ALARM
from tests.service.gate import add_gate, gate_shut
from tests.support.federation import wait_until
from tests.support.line import Line
from tests.support.transport import raises
from tests.support.workloads import align, knn


def codes(federation, job_id):
    return [attempt["code"] for attempt in federation.history("a", job_id)[0]["attempts"]]


def test_a_waiting_job_and_a_new_worker_sit_out_a_disk_alarm(federate, private_rabbitmq):
    federation = federate(broker=private_rabbitmq.url)
    for party in "ab":
        federation.configure(party, monitor={"port": 0})
    [a] = federation.start("a")
    job_id = federation.submitter.submit(align("ab"))
    a.wait_for("job-waiting")
    with private_rabbitmq.alarm("disk"):
        b = federation.launch("b")
        wait_until(lambda: a.health() == b.health() == "broker-alarm")
        shown = federation.command("status", job_id)
        assert "alarm (low on disk)" in shown.stdout + shown.stderr
    federation.submitter.wait(job_id)
    federation.assert_done(align("ab"), job_id)
    wait_until(lambda: a.health() == b.health() == "ok")
    assert not a.events("not-connected") and not b.events("not-connected")


def test_a_memory_alarm_only_pauses_a_running_job_and_a_client(federate, private_rabbitmq):
    federation = add_gate(federate(broker=private_rabbitmq.url), "b")
    federation.configure("a", peer_timeout=2)
    a, b = federation.start()
    with gate_shut(federation):
        job_id = federation.submitter.submit(knn("ab"))
        b.wait_for("attempt-started")
        with private_rabbitmq.alarm("memory"):
            a.wait_for("broker-alarm")
            with raises(BROKER_ALARM):
                for _ in range(2):  # The broker may let through the message that it blocks on.
                    federation.submitter.submit(align("ab"), "again")
                    time.sleep(0.5)
            time.sleep(2)
    federation.submitter.wait(job_id)
    federation.assert_done(knn("ab"), job_id)
    assert codes(federation, job_id) == [None]
    federation.assert_done(align("ab"), federation.run(align("ab"), "again"))


def test_a_leader_outlasts_a_silent_line_and_the_job_then_runs(federate, rabbitmq_url):
    federation = federate(broker=rabbitmq_url)
    with Line(rabbitmq_url, heartbeat=1) as line:
        federation.configure("a", broker=line.url, monitor={"port": 0})
        a, _ = federation.start()
        with line.silent():
            job_id = federation.submitter.submit(align("ab"))
            a.wait_for("not-connected", code="broker-unreachable")
            assert a.health() == "broker-lost"
            shown = federation.submitter.status(job_id).describe()
            assert shown.startswith("queued, waiting for a. No worker of a answers")
            assert "line to the broker is down or silent" in shown
        federation.submitter.wait(job_id)
        federation.assert_done(align("ab"), job_id)
        assert a.health() == "ok" and not a.events("bug")


def test_a_client_whose_line_stalled_connects_again(federate, rabbitmq_url):
    federation = federate(broker=rabbitmq_url)
    federation.start()
    with Line(rabbitmq_url, heartbeat=1) as line:
        config = yaml.safe_load(federation.submitter_config.read_text()) | {"broker": line.url}
        federation.submitter_config.write_text(yaml.safe_dump(config))
        federation.reopen_submitter()
        federation.run(align("ab"))
        with line.silent():
            for _ in range(2):
                with pytest.raises(FedwarrenError, match="broker"):
                    federation.submitter.submit(align("ab"), "stalled")
        federation.assert_done(align("ab"), federation.run(align("ab"), "stalled"))
