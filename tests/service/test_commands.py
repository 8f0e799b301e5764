import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fedwarren.jobs.submitter.client import Submitter
from tests.support.federation import fedwarren
from tests.support.workloads import align, binning, knn, make_tables


def status_of(federation, job_id):
    return json.loads(federation.command("status", job_id, "--json").stdout)


@pytest.mark.parametrize("job", [binning("ab"), knn("ba"), align("abc")], ids=lambda j: j["kind"])
def test_submit_prints_only_the_id_and_leaves_the_pooled_answer(trio, job):
    done = trio.command("submit", trio.job_file(job), "--wait")
    [job_id] = done.stdout.splitlines()
    assert done.returncode == 0 and "Done" in done.stderr
    trio.assert_done(job, job_id)
    status = status_of(trio, job_id)
    assert (status["job_id"], status["state"]) == (job_id, "done")
    assert status["parties"] == {name: {"state": "done", "error": None} for name in job["parties"]}


def test_run_json_accounts_for_the_job(trio):
    job_id = trio.run(binning("ab"))
    a, b = (json.loads((trio.result_folder(p, job_id) / "run.json").read_text()) for p in "ab")
    assert (a["version"], a["job_id"], a["kind"], a["party"]) == (1, job_id, "binning", "a")
    assert a["bytes_sent"] == b["bytes_received"] > 0 and a["rounds"] > 0 and a["rows"] == 300
    assert {"read", "search", "count", "write"} <= set(a["phases"])
    assert 0 < sum(a["phases"].values()) <= a["seconds"]
    assert a["disclosed"] and a["job"]["bins"] == 5 and a["datasets"]["loans"]["rows"] == 300


def test_the_same_id_runs_once_and_refuses_another_job(trio):
    job = trio.job_file(binning("ab"))
    for _ in range(2):
        assert trio.command("submit", job, "--wait", "--job-id", "once").stdout == "once\n"
    other = trio.command("submit", trio.job_file(align("ab")), "--job-id", "once")
    assert (other.returncode, other.stdout) == (2, "") and "another job" in other.stderr
    trio.run(align("ab"))
    assert [len(trio.history(party, "once")[0]["attempts"]) for party in "ab"] == [1, 1]


def test_workers_keep_an_id_to_one_job_when_the_submitter_has_lost_its_journal(trio):
    trio.run(binning("bc"), "kept")
    forgetful = trio.submitter_config.with_name("forgetful.yaml")

    def submit(job, journal):
        forgetful.write_text(f"{trio.submitter_config.read_text()}journal: {journal}\n")
        return fedwarren(
            "submit", trio.job_file(job), "--config", forgetful, "--wait", "--job-id", "kept"
        )

    trio.reopen_submitter()
    assert submit(binning("bc"), "second.db").returncode == 0
    for number, job in enumerate([align("bc"), align("ab")]):
        refused = submit(job, f"{number}.db")
        assert refused.returncode == 2 and "b knows another job" in refused.stderr
    assert len(trio.history("b", "kept")[0]["attempts"]) == 1


@pytest.mark.parametrize("party", "ab")
def test_a_party_submits_and_cancels_under_its_workers_own_name(federate, party):
    federation = federate(make_tables("abc"))
    for name in "ab":
        federation.configure(name, {"submitters": [party]})
    workers = federation.start("a", "b")
    fields = yaml.safe_load(federation.configs[party].read_text())
    config = federation.configs[party].with_name("submitter.yaml")
    config.write_text(json.dumps({key: fields[key] for key in ("name", "broker", "federation")}))

    with Submitter(config) as submitter:
        for job in [binning("ab", timeout=60), knn("ab", timeout=60)]:
            federation.assert_done(job, submitter.wait(submitter.submit(job)).job_id)
        waiting = submitter.submit(align("abc"))
        assert submitter.cancel(waiting).state == "cancelled"
        for worker in workers:
            worker.wait_for("job-cancelled", job_id=waiting)
    assert not any(worker.events("message-refused") for worker in workers)


def test_a_missing_column_ends_the_job_everywhere_at_once(trio):
    job = knn("abc")
    job["features"]["b"] = ["height"]
    failed = trio.command("submit", trio.job_file(job), "--wait")
    assert failed.returncode == 2 and "b has no column 'height'" in failed.stderr
    assert str(trio.folder) not in failed.stderr and "Traceback" not in failed.stderr
    job_id = failed.stdout.strip()
    for party in status_of(trio, job_id)["parties"].values():
        assert party["state"] == "failed" and "height" in party["error"]
    trio.assert_done(knn("abc"), trio.run(knn("abc")))
    entries = {party: trio.history(party, job_id)[0] for party in "abc"}
    assert {(each["state"], len(each["attempts"]) <= 1) for each in entries.values()} == {
        ("failed", True)
    }
    assert "may have learned" in entries["b"]["disclosed"][0]
    assert [party for party in "abc" if str(trio.folder) in json.dumps(entries[party])] == ["b"]


@pytest.mark.parametrize(
    ("job", "options", "words"),
    [
        (binning("ab", binz=3), [], "Did you mean `bins`"),
        (binning("ab"), ["--job-id", "../up"], "cannot be a job's id"),
        (binning("az"), [], "trusts no certificate of z"),
    ],
)
def test_a_bad_submission_is_an_error_with_nothing_on_stdout(trio, job, options, words):
    failed = trio.command("submit", trio.job_file(job), *options)
    assert (failed.returncode, failed.stdout) == (2, "") and words in failed.stderr


def test_an_unknown_job_and_a_finished_one_cannot_be_cancelled(trio):
    assert trio.command("status", "nothing").returncode == 2
    assert trio.command("cancel", "nothing").returncode == 2
    job_id = trio.run(align("ab"))
    assert trio.command("cancel", job_id).returncode == 1
    assert f"{job_id}  done" in " ".join(trio.command("status").stdout.split()).replace(" ", "  ")


def test_history_says_who_asked_for_what_and_what_was_disclosed(trio):
    job_id = trio.run(knn("ab"))
    entry = json.loads(fedwarren("history", trio.configs["b"], job_id, "--json").stdout)
    assert (entry["submitter"], entry["state"], entry["queries"]) == ("submitter", "done", 20)
    assert entry["datasets"] == ["people", "asked"] and entry["disclosed"]
    assert job_id in fedwarren("history", trio.configs["b"], "--last", 1).stdout


def test_check_tests_the_data_the_broker_and_the_peers(trio):
    for config in trio.configs["a"], trio.submitter_config:
        checked = fedwarren("check", config)
        assert checked.returncode == 0, checked.stdout
        assert "broker" in checked.stdout and "c: " in checked.stdout


def test_check_names_a_lost_file_and_a_silent_peer(federate):
    federation = federate()
    federation.data["a"]["loans"].unlink()
    checked = fedwarren("check", federation.configs["a"])
    failed = [line.split(":")[0] for line in checked.stdout.splitlines() if "FAILED" in line]
    assert checked.returncode == 2 and failed == ["FAILED  dataset loans", "FAILED  peer b"]


def test_a_workers_config_and_a_submitters_are_not_taken_for_each_other(trio):
    for command in "worker", "history", "health":
        refused = fedwarren(command, trio.submitter_config)
        assert refused.returncode == 2 and "a submitter's config" in refused.stderr
    refused = fedwarren("status", "--config", trio.configs["a"])
    assert refused.returncode == 2 and "a worker's config" in refused.stderr


def test_the_commands_that_init_prints_can_be_pasted(tmp_path, trio):
    data = [f"--data={party}:loans={trio.data[party]['loans']}" for party in "ab"]
    data += ["--job", trio.job_file(binning("ab"))]
    made = fedwarren("init", tmp_path / "it's here", *data, "--broker", "amqp://localhost/")
    words = [word for line in made.stderr.splitlines()[1:] for word in shlex.split(line)]
    assert [Path(word).is_file() for word in words if word.endswith(".yaml")] == [True] * 3


def test_submitting_loads_no_heavy_library(trio):
    arguments = ["submit", trio.job_file(align("ab")), "--config", trio.submitter_config, "--wait"]
    command = [sys.executable, "-X", "importtime", "-m", "fedwarren", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in lines}
    assert "pika" in loaded and not loaded & {"numpy", "pandas", "pyarrow", "sqlalchemy", "rich"}


def test_init_never_overwrites_keys_and_keeps_passwords_private(tmp_path, trio):
    data = [f"--data={party}:loans={trio.data[party]['loans']}" for party in "ab"]
    data += ["--job", trio.job_file(binning("ab"))]
    arguments = ["init", tmp_path, *data, "--broker", "amqp://user:secret@localhost/"]
    made = fedwarren(*arguments, "--read", "a:loans.missing=-1", "--allow", "small-bins")
    assert (made.returncode, made.stdout) == (0, "") and "secret" not in made.stderr
    for file in "a/worker.yaml", "submitter/submitter.yaml", "b/keys/identity.key":
        assert (tmp_path / file).stat().st_mode & 0o077 == 0
    key = (tmp_path / "b/keys/identity.key").read_bytes()
    assert fedwarren(*arguments).returncode == 2
    assert (tmp_path / "b/keys/identity.key").read_bytes() == key
