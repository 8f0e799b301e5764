import json
import subprocess
import sys

import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.trial.federation import LocalFederation
from tests.support.federation import fedwarren, save_tables, wait_until
from tests.support.workloads import align, assert_pooled_answer, binning, knn, make_tables

TABLES = make_tables("abc")


def read_folder(folder):
    return {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}


def run(tmp_path, job, *options, tables=TABLES):
    (tmp_path / "job.json").write_text(json.dumps(job))
    saved = save_tables(tmp_path, tables)
    data = [f"--data={p}:{name}={path}" for p, own in saved.items() for name, path in own.items()]
    return fedwarren("run", tmp_path / "job.json", *data, "--out", tmp_path / "out", *options)


def test_run_gives_the_pooled_answer_with_no_broker(tmp_path):
    done = run(tmp_path, knn("ab"))
    assert done.returncode == 0, done.stderr
    folder = tmp_path / "out" / "a" / done.stdout.strip()
    assert_pooled_answer(knn("ab"), TABLES, lambda _: read_folder(folder))
    assert str(folder) in done.stderr and "predictions (20 rows)" in done.stderr


def test_run_on_rabbitmq_leaves_no_queue(tmp_path, private_rabbitmq):
    done = run(
        tmp_path, binning("ab", shards=2), "--broker", private_rabbitmq.url, "--format", "csv"
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out" / "b" / done.stdout.strip() / "bins.csv").exists()
    wait_until(lambda: private_rabbitmq.queues(private_rabbitmq.url) == {})


def test_run_shows_the_failing_partys_own_detail(tmp_path):
    tables = {"a": TABLES["a"], "b": {"people": pd.DataFrame({"id": ["k1", "k1", "k2"]})}}
    failed = run(tmp_path, align("ab"), tables=tables)
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "'k1'" in failed.stderr and "b-people.parquet" in failed.stderr
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]


def test_run_needs_a_disclosure_to_be_allowed(tmp_path):
    job = binning("ab", protocol="clear")
    refused = run(tmp_path, job)
    assert refused.returncode == 3 and "--allow reference-values" in refused.stderr
    assert run(tmp_path, job, "--allow", "reference-values").returncode == 0


@pytest.mark.parametrize(
    ("job", "options", "words"),
    [
        (binning("az"), [], "--data z:loans=PATH"),
        (binning("ab"), ["--data", "nonsense"], "PARTY:DATASET=PATH"),
        (binning("ab"), ["--data", "a:more=nowhere.csv"], "nowhere.csv"),
        (binning("ab"), ["--data", "a:../up=job.json"], "letters, digits"),
        (binning("ab"), ["--read", "a:loans.seperator=;"], "Did you mean `separator`"),
        (binning("ab"), ["--broker", "localhost"], "amqp://"),
    ],
)
def test_bad_usage_names_the_cause(tmp_path, job, options, words):
    failed = run(tmp_path, job, *options)
    assert failed.returncode == 2 and words in failed.stderr


def test_one_set_of_processes_runs_several_jobs_and_outlives_a_bad_one(tmp_path):
    jobs = binning("cab"), knn("cb", shards=3), align("ac")
    with LocalFederation(save_tables(tmp_path, TABLES), tmp_path / "out", jobs) as federation:
        with pytest.raises(FedwarrenError, match="no column 'height'"):
            federation.run(binning("ab", features=["height"]))
        for job in jobs:
            folders = federation.run(job)
            assert_pooled_answer(job, TABLES, lambda party, at=folders: read_folder(at[party]))


def test_a_script_needs_no_main_guard(tmp_path):
    data = {p: {"people": str(own["people"])} for p, own in save_tables(tmp_path, TABLES).items()}
    script = (
        f"from fedwarren.trial.federation import run\nprint(len(run({align('ab')}, {data}, 'out')))"
    )
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, timeout=120
    )
    assert (done.stdout, done.stderr) == (b"2\n", b"")


def tamper_with_the_fork_server(tmp_path, monkeypatch, code):
    """Have the interpreter run `code` as the fork server starts, as a broken installation might."""
    (tmp_path / "site").mkdir()
    guard = "import os, sys, time\nif 'fedwarren.workers.execution.fork_server' in sys.orig_argv:\n"
    (tmp_path / "site" / "sitecustomize.py").write_text(f"{guard}    {code}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))


@pytest.mark.parametrize(
    "code",
    ["os._exit(1)", "os.register_at_fork(after_in_child=lambda: os._exit(1))"],
    ids=["fork_server", "job process"],
)
def test_a_process_that_cannot_start_is_an_error_and_no_hang(tmp_path, monkeypatch, code):
    tamper_with_the_fork_server(tmp_path, monkeypatch, code)
    failed = run(tmp_path, align("ab"))
    assert failed.returncode == 1 and "job process" in failed.stderr


def test_a_fork_server_that_is_stuck_is_an_error_and_no_hang(tmp_path, monkeypatch):
    tamper_with_the_fork_server(tmp_path, monkeypatch, "time.sleep(3600)")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr("fedwarren.trial.federation.START_SECONDS", 0)
    with (
        pytest.raises(FedwarrenError, match="never took up the job"),
        LocalFederation(
            save_tables(tmp_path, TABLES), tmp_path / "out", [align("ab")]
        ) as federation,
    ):
        federation.run(align("ab"))


@pytest.mark.parametrize("slow", [0, 1])
def test_a_party_that_is_slow_to_start_is_waited_for(tmp_path, monkeypatch, slow):
    code = (
        "forks = []; os.register_at_fork(after_in_parent=lambda: forks.append(1), "
        f"after_in_child=lambda: time.sleep(3 * (len(forks) == {slow})))"
    )
    tamper_with_the_fork_server(tmp_path, monkeypatch, code)
    assert run(tmp_path, align("ab")).returncode == 0
