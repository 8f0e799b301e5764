"""`setup` and `keys trust`. The walk-through's test runs jobs on what they make."""

import json
from pathlib import Path

import pandas as pd
import pytest
import typer
import yaml
from typer.testing import CliRunner

from fedwarren.commands import keys, setup
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.settings import SubmitterSettings
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.config.settings import WorkerSettings
from tests.support.workloads import align, binning, knn, make_tables
from tests.wire.cases import CASES

APP = typer.Typer()
APP.command("setup")(setup.command)
APP.add_typer(keys.app, name="keys")
TABLES = make_tables("ab")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FEDWARREN_BROKER", "amqp://localhost")


def command(*words):
    done = CliRunner().invoke(APP, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def set_up(party, jobs, *options, tables=TABLES):
    words = ["setup", party, "--submitter", "analyst", *options]
    for number, job in enumerate(jobs):
        Path(f"{number}.json").write_text(json.dumps(job))
        words += ["--job", f"{number}.json"]
    for name in {name for job in jobs for name in parse_job(job).datasets}:
        tables[party][name].to_csv(f"{name}.csv", index=False)
        words += ["--data", f"{name}={name}.csv"]
    return command(*words)


def policy():
    written = yaml.safe_load(Path("worker.yaml").read_text())["policy"]
    for rule in written["datasets"].values():
        del rule["budget"]
    return written


def refused(*arguments, **options):
    with pytest.raises(FedwarrenError) as caught:
        set_up(*arguments, **options)
    assert not Path("keys").exists() and not Path("worker.yaml").exists()
    return caught.value


def with_columns(party, **columns):
    return {party: {name: table.assign(**columns) for name, table in TABLES[party].items()}}


def test_the_policy_holds_what_the_jobs_use_and_nothing_else():
    jobs = [knn("ab"), binning("bc", exclude=["pay", "secret"])]
    done = set_up("b", jobs, tables=with_columns("b", secret=lambda table: range(len(table))))
    offered = {"columns": ["id", "b_0", "b_1", "b_2"], "id": "id", "kinds": ["knn"]}
    loans = {"columns": ["id", "age", "debt", "bad"], "id": "id", "labels": ["bad"]}
    assert policy() == {
        "submitters": ["analyst"],
        "peers": ["a", "c"],
        "kinds": ["knn", "binning"],
        "disclosures": [],
        "datasets": {"people": offered, "asked": offered, "loans": loans | {"kinds": ["binning"]}},
    }
    assert done.stdout.strip() == KeyFolder(Path("keys")).keyring().identity.certificate.fingerprint
    assert Path("worker.yaml").stat().st_mode & 0o077 == 0


def test_default_features_are_listed_and_queries_offer_only_what_training_has():
    tables = {"a": TABLES["a"] | {"asked": TABLES["a"]["asked"].assign(notes="x")}}
    set_up("a", [knn("ab", features={})], tables=tables)
    columns = {"columns": ["id", "a_0", "a_1", "a_2", "bad"], "id": "id"}
    assert policy()["datasets"] == {"people": columns | {"labels": ["bad"]}, "asked": columns}


def test_a_scorecard_also_gets_its_weight_its_period_and_its_test_table():
    loans = TABLES["a"]["loans"].assign(w=1, month="2024-01")
    fields = {"features": ["age"], "weight": "w", "period": "month", "test": "later"}
    jobs = [binning("ab", kind="scorecard", **fields)]
    set_up("a", jobs, tables={"a": {"loans": loans, "later": loans}})
    made = policy()["datasets"]
    columns = ["id", "age", "bad", "w"]
    roles = {"id": "id", "labels": ["bad"], "weights": ["w"]}
    assert made["loans"] == {"columns": [*columns, "month"], **roles}
    assert made["later"] == {"columns": columns, "id": "id"}


def test_vertical_binning_is_offered_a_partners_named_columns_and_not_its_label():
    job = align("ab", kind="vertical_binning", label_party="a", label="bad")
    set_up("b", [job | {"features": {"b": ["b_1"]}}])
    assert policy()["datasets"] == {"people": {"columns": ["id", "b_1"], "id": "id"}}


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_job_passes_the_policy_made_for_it(case):
    fields, frames, _ = CASES[case]
    fields = fields | {"parties": list(frames)}
    job = parse_job(fields)
    for party in frames:
        options = [] if job.id_columns else [f"--no-id={name}" for name in job.datasets]
        set_up(party, [fields], "--out", party, "--allow=single-features", *options, tables=frames)
        made = WorkerSettings.load(Path(party, "worker.yaml"))
        assert made.policy.kinds == [job.kind]
        for name in job.datasets:
            assert made.datasets[name].path.samefile(f"{name}.csv")
            made.policy.datasets[name].check(job, name, party)


@pytest.mark.parametrize("allow", [[], ["neighbours"]])
def test_a_disclosure_is_allowed_only_if_asked_for(allow):
    done = set_up("b", [knn("ab", neighbours=True)], *(f"--allow={each}" for each in allow))
    assert policy()["disclosures"] == allow
    assert ("refused until you add `neighbours`" in done.stderr) == (not allow)


@pytest.mark.parametrize("features", [["b_0"], ["b_0", "same", "day"]])
def test_a_job_cannot_single_out_a_column_by_having_only_that_offered(features):
    days = lambda table: pd.date_range("2020-01-01", periods=len(table))  # noqa: E731
    jobs, tables = [knn("ab", features={"b": features})], with_columns("b", same=1, day=days)
    assert "--allow single-features" in str(refused("b", jobs, tables=tables))
    set_up("b", jobs, "--allow=single-features", tables=tables)
    assert policy()["datasets"]["people"]["columns"] == ["id", *features]


def test_a_job_without_an_id_does_not_make_the_id_a_feature():
    jobs = [binning("ab", id=None)]
    assert "--id loans=COLUMN" in str(refused("a", jobs))
    set_up("a", jobs, "--id", "loans=id")
    assert policy()["datasets"]["loans"]["id"] == "id"


@pytest.mark.parametrize(
    ("job", "options", "words"),
    [
        (align("ab", id=["id", "a_0"]), ["--id=people=id"], "`id` is not that of 'people'"),
        (binning("ab", label="bda"), [], "bda"),
        (binning("ab", features=["id"]), [], "'id' is an id"),
        (binning("bc"), [], "not one of the binning job's `parties`"),
        (binning("ab"), ["--data=laons=x.csv"], "Did you mean `loans`?"),
        (binning("ab"), ["--data=a:loans=x.csv"], "as DATASET=PATH"),
        (binning("ab"), ["--read=loans.seperator=;"], "Did you mean `separator`?"),
        (binning("ab"), ["--broker=localhost"], "amqp://"),
    ],
)
def test_a_slip_is_named_and_nothing_is_written(job, options, words):
    assert words in str(refused("a", [job], *options))


def test_a_config_is_never_overwritten_and_keys_are_kept():
    first = set_up("a", [binning("ab")])
    with pytest.raises(FedwarrenError, match="exists"):
        set_up("a", [knn("ab")])
    assert policy()["kinds"] == ["binning"]
    Path("worker.yaml").unlink()
    with pytest.raises(FedwarrenError, match="the key of a"):
        set_up("b", [knn("ab")])
    assert set_up("a", [knn("ab")], "--submitter=a").stdout == first.stdout
    assert SubmitterSettings.load(Path("submitter.yaml")).results == Path("results").absolute()


@pytest.mark.parametrize(
    ("files", "told", "trusted"),
    [
        ("ab", ["b={b}", "a={a}"], ["a", "b"]),
        ("a", ["{a}"], ["a"]),
        ("ab", ["a={b}", "b={a}"], []),
        ("ab", ["a={a}", "b={b:.62}"], []),
        ("ab", ["a={a}", "b="], []),
        ("ab", ["a={a}"], []),
        ("ab", ["{a}", "{b}"], []),
        ("aa", ["a={a}", "b={b}"], []),
        ("a", ["b={a}"], []),
        ("ac", ["a={a}", "c={c}"], []),
    ],
)
def test_certificates_are_trusted_only_if_each_has_its_owners_fingerprint(files, told, trusted):
    prints = {name: command("setup", name, "--out", name).stdout.strip() for name in "abc"}
    words = ["keys", "trust", *(f"{name}/keys/{name}.crt" for name in files), "--keys", "c/keys"]
    words += [f"--fingerprint={each.format(**prints)}" for each in told]
    done = CliRunner().invoke(APP, words)
    assert isinstance(done.exception, FedwarrenError) == (not trusted)
    roles = KeyFolder(Path("c/keys")).roles()
    assert [each.name for each, role in roles if role == "trusted"] == trusted
