import itertools
import json
import urllib.request

import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.tables.results import open_results
from tests.service.gate import add_gate, gate_shut
from tests.support.federation import PATIENCE, fedwarren, wait_until
from tests.support.workloads import align, binning, knn, make_tables

ORDERS = [*itertools.permutations("abc", 2), *itertools.permutations("abc")]


def run_all_at_once(federation, shards):
    """Jobs among the three parties in every order, which take turns at the numbers of `shards`."""
    turns = zip(
        ORDERS, itertools.cycle([binning, knn, knn, binning, align]), itertools.cycle(shards)
    )
    jobs = [kind(order, shards=count) for order, kind, count in turns]
    # Of each kind, one sharded job also runs whole.
    twins = {job["kind"]: job for job in jobs if job["shards"] > 1}.values()
    jobs += [job | {"shards": 1} for job in twins]
    ids = [federation.submitter.submit(job) for job in jobs]
    for job, job_id in zip(jobs, ids, strict=True):
        federation.submitter.wait(job_id)
        federation.assert_done(job, job_id)
    for job in twins:
        whole, sharded = (ids[jobs.index(each)] for each in (job | {"shards": 1}, job))
        for party in job["parties"]:
            for name, table in federation.tables(party, whole).items():
                same = federation.tables(party, sharded)[name]
                pd.testing.assert_frame_equal(table, same, check_exact=True)


def test_jobs_in_every_order_at_once_end_with_one_replica_each(trio):
    run_all_at_once(trio, [1, 3, 1])


def test_jobs_in_every_order_at_once_end_with_two_replicas_each(federate):
    federation = federate(make_tables("abc"))
    federation.start(*"aabbcc")
    run_all_at_once(federation, [2, 1, 1])


def stop_the_leader_after_the_first_step(federation, job):
    """Submit a sharded job, and return its id once it is prepared and no shard has begun."""
    a, _ = federation.start()
    with gate_shut(federation):
        job_id = federation.submitter.submit(job)
        a.wait_for("attempt-started", step="prepare")
        a.process.terminate()
        a.wait_for("stopping")
    assert a.process.wait(PATIENCE) == 0
    return job_id


def test_replicas_on_postgresql_work_on_one_job_at_once(federate, postgres_url):
    federation = add_gate(federate(), "b")
    federation.configure("a", ledger=postgres_url, results={"url": postgres_url})
    job_id = stop_the_leader_after_the_first_step(federation, knn("ab", shards=4))
    with gate_shut(federation):
        for replica in federation.start(*"baa"):
            replica.wait_for("attempt-started", job_id=job_id)
    federation.submitter.wait(job_id)
    whole = federation.run(knn("ab"))
    store = open_results(WorkerSettings.load(federation.configs["a"]).results, "a")
    sharded, unsharded = store.read(job_id), store.read(whole)
    assert sharded.tables == unsharded.tables and sharded.tables["predictions"].num_rows == 20
    for party in "ab":
        attempts = federation.history(party, job_id)[0]["attempts"]
        assert [each["step"] for each in attempts].count("prepare") == 1
        assert any(
            one["replica"] != other["replica"] and other["started"] < one["ended"]
            for one, other in itertools.combinations(attempts, 2)
        )
    with federation.ledger("a") as ledger, pytest.raises(FedwarrenError, match="lacks"):
        wait_until(lambda: ledger.jobs.get(job_id).is_settled)
        ledger.attempts.state(job_id, attempts[0]["attempt"])


def test_data_that_changes_between_shards_fails_the_job(federate):
    federation = add_gate(federate(), "b")
    job_id = stop_the_leader_after_the_first_step(federation, knn("ab", shards=2))
    federation.frames["b"]["people"][::-1].to_parquet(federation.data["b"]["people"], index=False)
    federation.start("a")
    with pytest.raises(FedwarrenError, match=r"b.* changed"):
        federation.submitter.wait(job_id)


def test_a_replica_reports_its_health_and_metrics_and_logs_no_secret(federate, rabbitmq_url):
    federation = federate()
    a = federation.launch("a", "--monitor-port", "0")
    federation.start("b")
    federation.run(binning("ab"))
    port = a.wait_for("monitor-on")["port"]
    health = ["health", federation.configs["a"], "--monitor-port", port]
    assert fedwarren(*health).stdout == "ok\n"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = direct.open(f"http://127.0.0.1:{port}/metrics").read().decode()
    assert 'fedwarren_jobs{kind="binning",state="done"} 1.0' in metrics
    assert 'fedwarren_attempts_total{outcome="ok"} 1.0' in metrics
    assert a.stop() == 0 and fedwarren(*health).returncode == 1
    assert all(json.loads(line)["party"] == "a" for line in a.log.read_text().splitlines())
    assert rabbitmq_url.split("@")[0] not in a.log.read_text()
