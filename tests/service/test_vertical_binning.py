"""Vertical binning between daemons: its policy, its budget, and what follows it."""

import pytest
import yaml

from fedwarren.jobs.errors import FedwarrenError, service
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.trial.members import create_trial
from fedwarren.workers.protocols.registry import job_after
from fedwarren.workers.tables.results import read_run
from tests.service.test_budgets import Leader, budgets, set_budget
from tests.support.federation import fedwarren, save_tables
from tests.support.transport import raises
from tests.support.vertical_oracle import expected_tables
from tests.vertical import cases

TABLES = dict(zip("ab", cases.pair().values(), strict=True))
DATA = {party: {"people": table} for party, table in TABLES.items()}
JOB = cases.JOB | {"parties": ["a", "b"], "label_party": "a"}


def test_a_trial_lists_the_kind_only_for_a_job_of_it(tmp_path):
    align = {"kind": "align", "parties": ["a", "b"], "dataset": "people", "id": "id"}
    data = save_tables(tmp_path, DATA)
    for job in align, JOB:
        trial = create_trial(tmp_path / job["kind"], data, "amqp://", [parse_job(job)])
        policy = yaml.safe_load(trial.workers["b"].read_text())["policy"]
        assert ("vertical_binning" in policy["kinds"]) == (job is JOB)
        assert policy["datasets"]["people"]["budget"]["vertical_jobs"] == 5


def test_screening_in_shards_leads_to_a_knn_job_that_runs(federate):
    federation = federate(DATA, jobs=[JOB], allow=["exact-counts"])
    set_budget(federation, "b", "people", vertical_jobs=1)
    federation.start()
    with raises(service.DISCLOSURE_REFUSED, column="label-counts"):
        federation.run(JOB | {"share_woe": True})
    with pytest.raises(FedwarrenError, match="no party offers"):  # and is not charged
        federation.run(JOB | {"categorical": ["nothing"]})
    fields = {"categorical": ["late"], "select": {"min_iv": 0.15}}
    job_id = federation.run(JOB | fields | {"shards": 2})
    expected = expected_tables(JOB | fields, TABLES)
    assert list(federation.tables("a", job_id)["bins"]["events"]) == list(
        expected["bins"]["events"]
    )
    assert "exact-counts" in federation.history("b", job_id)[0]["disclosures"]
    with raises(service.VERTICAL_BUDGET_SPENT, party="b", column="people"):
        federation.run(JOB)

    with pytest.raises(FedwarrenError, match="Only a knows"):
        job_after(read_run(federation.result_folder("b", job_id)))
    printed = fedwarren("export", federation.result_folder("a", job_id), "--as", "job").stdout
    knn, kept = yaml.safe_load(printed), expected["features"].query("selected")
    assert knn["features"] == {
        party: list(kept[kept["party"] == party]["feature"]) for party in "ab"
    }
    assert knn["categorical"] == {"b": ["late"]}
    assert "metrics" in federation.tables("a", federation.run(knn))


@pytest.mark.parametrize("step", ["whole", "finish"])
def test_every_attempt_that_draws_noise_is_charged(federate, step):
    federation = federate(DATA, jobs=[JOB], allow=["exact-counts"])
    federation.configure("b", {"disclosures": []})
    set_budget(federation, "b", "people", vertical_jobs=2)
    federation.start("b")
    leader, earlier = Leader(federation, JOB | {"shards": 1 if step == "whole" else 2}), {}
    for name in ["prepare", "0", "0", "1"] if step == "finish" else []:
        earlier[name] = leader.lead(name, dict(earlier), "kept")
    for _ in range(2):
        leader.lead(step, earlier, "kept")
    assert budgets(federation, "b")["people", "vertical_jobs"]["spent"] == 2
    with raises(service.VERTICAL_BUDGET_SPENT, party="b"):
        leader.lead(step, earlier, "kept")
