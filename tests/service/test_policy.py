import json

import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.workers.config.settings import WorkerSettings
from tests.support.federation import RULE, Federation, fedwarren
from tests.support.workloads import align, binning, knn, make_tables

RULES = {
    "loans": {"columns": ["ID", " Age ", "debt", "bad"], "id": "Id", "labels": "BAD"},
    "people": RULE | {"columns": ["id", "b_0", "b_1", "b_2"], "budget": {"queries": 30}},
    "asked": RULE,
    "varied": RULE,
    "scarce": RULE | {"budget": {"jobs": 2}},
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, rabbitmq_urls):
    """b has a strict policy. c takes no jobs from the submitter, and only binning from anyone."""
    tables = make_tables("abcd")
    for own in tables.values():
        own["private"] = own["scarce"] = own["loans"]
        own["varied"] = own["loans"].assign(age=range(len(own["loans"])))
    folder, allow = tmp_path_factory.mktemp("guarded"), ["small-bins", "neighbours"]
    with Federation(folder, tables, next(rabbitmq_urls), allow=allow) as federation:
        federation.configure("b", {"datasets": RULES, "disclosures": [], "peers": ["a"]})
        federation.configure("c", {"kinds": ["binning"]})
        federation.configure("d", {"submitters": []})
        federation.start()
        yield federation


def refusal(federation, job):
    failed = federation.command("submit", federation.job_file(job), "--wait")
    assert failed.returncode == 3, failed.stderr
    assert not any(federation.result_folder(p, failed.stdout.strip()).exists() for p in "abcd")
    return failed.stderr


@pytest.mark.parametrize(
    ("job", "party", "rule", "word"),
    [
        (binning("ad"), "d", "submitters", "submitter"),
        (binning("bc"), "b", "peers", "c"),
        (align("ac"), "c", "kinds", "align"),
        (binning("ab", dataset="private"), "b", "datasets", "private"),
        (binning("ab", compare="private"), "b", "datasets", "private"),
        (binning("ab", features=["pay"]), "b", "datasets.*.columns", "pay"),
        (binning("ab", features=["unheard_of"]), "b", "datasets.*.columns", "unheard_of"),
        (knn("ba"), "b", "datasets.*.columns", "bad"),
        (knn("ab", neighbours=True), "b", "disclosures", "neighbours"),
    ],
)
def test_a_refusal_names_the_party_and_the_rule(guarded, job, party, rule, word):
    said = refusal(guarded, job)
    assert f"{party} refused" in said and f"`policy.{rule}`" in said and f"'{word}'" in said


def test_an_unlisted_column_is_neither_aligned_nor_binned_by_default(guarded):
    job_id = guarded.run(align("ab"))
    assert list(guarded.tables("b", job_id)["aligned"]) == ["id", "b_0", "b_1", "b_2"]
    with pytest.raises(FedwarrenError, match="offers no column 'pay'"):
        guarded.run(binning("ab"))


def test_small_bins_needs_every_party(guarded):
    def bins(parties):
        job_id = guarded.run(binning(parties, dataset="varied", features=["age"], bins=100))
        return len(guarded.tables("a", job_id)["bins"])

    assert bins("ab") <= 600 // 10 < bins("ac")


def test_a_budget_of_jobs_runs_out(guarded):
    job = binning("ab", dataset="scarce")
    guarded.run(job)
    guarded.run(job | {"shards": 2})
    assert "budget.jobs" in refusal(guarded, job)


def test_a_budget_of_queries_refuses_only_what_it_cannot_cover(guarded):
    guarded.run(knn("ab", shards=2))
    assert "budget.queries" in refusal(guarded, knn("ab"))
    guarded.run(knn("ab", ids=[f"q{number}" for number in range(10)]))
    assert "budget.queries" in refusal(guarded, knn("ab", ids=["q1"]))


def test_keys_are_rotated_and_removed_under_running_workers(guarded):
    a, c = (guarded.folder / party / "keys" for party in "ac")
    job = binning("ac")
    fingerprint = fedwarren("keys", "rotate", "--keys", c).stdout.strip()
    for folder in a, guarded.submitter_config.with_name("keys"):
        guarded.run(job)
        trust = ["keys", "trust", c / "c.crt", "--keys", folder, "--fingerprint"]
        assert fedwarren(*trust, fingerprint[::-1]).returncode == 2
        assert fedwarren(*trust, fingerprint).returncode == 0
    old = KeyFolder(c).keyring().identity.certificate.fingerprint
    assert fedwarren("keys", "switch", "--keys", c).returncode == 0
    assert fedwarren("keys", "remove", "c", "--fingerprint", old, "--keys", a).returncode == 0
    assert old not in fedwarren("keys", "list", "--keys", a).stdout
    guarded.assert_done(job, guarded.run(job))

    KeyFolder(c).remove("submitter")
    assert "c refused the job: it does not trust the submitter" in refusal(guarded, job)
    KeyFolder(a).remove("c")
    assert "certificate of c is not trusted" in refusal(guarded, job)


def test_a_config_denies_by_default_and_takes_secrets_from_the_environment(tmp_path, monkeypatch):
    config = tmp_path / "worker.yaml"
    config.write_text("name: no\nbroker: amqp://no:${PASSWORD}@host/\ndatasets: {loans: loans.csv}")
    with pytest.raises(FedwarrenError, match="PASSWORD is not set"):
        monkeypatch.delenv("PASSWORD", raising=False)
        WorkerSettings.load(config)
    monkeypatch.setenv("PASSWORD", "hunter2")
    settings = WorkerSettings.load(config)
    assert "hunter2" in settings.broker.get_secret_value() and "hunter2" not in repr(settings)
    assert settings.datasets["loans"].path == tmp_path / "loans.csv"
    assert not any(json.loads(settings.policy.model_dump_json()).values())


@pytest.mark.parametrize("rule", ["{}", "{columns: }", "{columns: age}"])
def test_a_dataset_is_never_offered_whole_by_a_slip(tmp_path, rule):
    config = tmp_path / "worker.yaml"
    config.write_text(
        f"{{name: a, broker: x, datasets: {{d: d.csv}}, policy: {{datasets: {{d: {rule}}}}}}}"
    )
    with pytest.raises(FedwarrenError, match="columns"):
        WorkerSettings.load(config)
