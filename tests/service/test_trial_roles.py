"""The policies that `run` and `init` write from their jobs."""

import json

import pytest
import yaml

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.submitter.client import as_job
from fedwarren.trial.federation import LocalFederation
from fedwarren.trial.members import create_trial
from fedwarren.workers.ledger.audit import read_trail
from tests.support.federation import fedwarren, save_tables
from tests.support.workloads import align, binning, knn, make_tables

TABLES = make_tables("ab")
for own in TABLES.values():
    own |= {"later": own["loans"], "nameless": own["loans"].drop(columns="id")}


def roles(tmp_path, *jobs):
    data = save_tables(tmp_path, TABLES)
    trial = create_trial(tmp_path, data, "amqp://x", list(map(as_job, jobs)))
    configs = {party: yaml.safe_load(path.read_text()) for party, path in trial.workers.items()}
    return {
        f"{party}:{name}": (rule["id"], rule.get("labels"))
        for party, config in configs.items()
        for name, rule in config["policy"]["datasets"].items()
    }


def test_each_party_gets_the_roles_that_the_jobs_need_of_it(tmp_path):
    jobs = knn("ab"), align("ab", id="ID"), binning("ab", id=None), binning("ab", label="age")
    assert roles(tmp_path, *jobs) == {
        "a:people": ("id", ["bad"]),
        "b:people": ("id", None),
        **{f"{party}:asked": ("id", None) for party in "ab"},
        **{f"{party}:loans": ("id", ["bad", "age"]) for party in "ab"},
    }


def test_a_compare_table_has_the_jobs_id_only_if_it_has_that_column(tmp_path):
    found = roles(tmp_path, binning("ab", compare="later"), binning("ab", compare="nameless"))
    assert (found["b:later"], found["b:nameless"]) == (("id", None), ([], None))


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (binning("ab", id="age"), "a:loans two ids"),
        (binning("ab", id=None, label="id"), "one job's id and another's label"),
        (binning("ab", dataset="absent"), "--data a:absent=PATH"),
    ],
)
def test_jobs_that_no_policy_can_serve_are_an_error_that_leaves_no_keys(tmp_path, other, words):
    with pytest.raises(FedwarrenError, match=words):
        roles(tmp_path, binning("ab"), other)
    assert not (tmp_path / "a").exists()


def test_init_needs_a_job_and_shows_the_default_budget(tmp_path):
    saved = save_tables(tmp_path, TABLES)
    data = [f"--data={p}:{name}={saved[p][name]}" for p in "ab" for name in ("loans", "people")]
    arguments = ["init", tmp_path / "trial", *data, "--broker", "amqp://localhost/"]
    assert fedwarren(*arguments).returncode == 2
    (tmp_path / "job.json").write_text(json.dumps(binning("ab", id=None)))
    assert (
        "No `--job` uses b:people" in fedwarren(*arguments, "--job", tmp_path / "job.json").stderr
    )
    budget = {"jobs": 100, "queries": 100_000, "days": 30}
    [rule] = yaml.safe_load((tmp_path / "trial/b/worker.yaml").read_text())["policy"][
        "datasets"
    ].values()
    assert rule["id"] == [] and budget.items() <= rule["budget"].items()


def test_a_trial_compares_without_an_id_and_records_a_disclosure_that_the_data_called_for(tmp_path):
    jobs = binning("ab", compare="nameless"), knn("ab", features={"b": ["b_0"]})
    data, allow = save_tables(tmp_path, TABLES), ["single-features", "neighbours"]
    with LocalFederation(data, tmp_path / "out", jobs, allow=allow) as federation:
        compared, predicted = map(federation.run, jobs)
        settings = federation._daemons["a"].replica.settings
        history = read_trail(settings.ledger_place, "a")
    assert (compared["b"] / "bins.parquet").exists()
    assert settings.policy.datasets["people"].budget.queries is None
    for record in history[-1], json.loads((predicted["b"] / "run.json").read_text()):
        assert record["disclosures"] == ["single-features"]
        assert any("(single-features)" in line for line in record["disclosed"])
