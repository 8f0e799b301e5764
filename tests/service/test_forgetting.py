"""After `forget`, no byte of a file that fedwarren wrote spells one of the job's ids."""

import pytest
import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import JOB_ID_TAKEN, NOT_ENDED, UNKNOWN_JOB
from fedwarren.workers.commit.forgetting import forget_job
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger.audit import read_budgets
from fedwarren.workers.tables.results import open_results
from tests.formats.samples import run_sql
from tests.support.federation import fedwarren, wait_until
from tests.support.transport import raises
from tests.support.workloads import align, binning, knn, make_tables

MARK = "Zelda"
JOB = knn("ab", ids=[f"{MARK}-q{number}" for number in range(20)], shards=2)


def marked_tables(parties="ab"):
    tables = make_tables(parties)
    for own in tables.values():
        for name in "people", "asked":
            own[name]["id"] = f"{MARK}-" + own[name]["id"]
    return tables


def marked_files(federation):
    """All but the inputs, and the logs that the test itself keeps."""
    files = (path for path in federation.folder.rglob("*") if path.is_file())
    ours = (path for path in files if path.parent.name != "data" and path.suffix != ".log")
    return {str(p.relative_to(federation.folder)) for p in ours if MARK.encode() in p.read_bytes()}


def forget(federation, job_id):
    for config in federation.configs.values():
        forget_job(WorkerSettings.load(config), job_id)
    federation.submitter.forget(job_id)


def audit(federation, party):
    settings = WorkerSettings.load(federation.configs[party])
    limits = {name: rule.budget for name, rule in settings.policy.datasets.items()}
    facts = [
        "job_id",
        "submitter",
        "received",
        "ended",
        "state",
        "digest",
        "queries",
        "disclosed",
        "attempts",
    ]
    trail = [[entry[fact] for fact in facts] for entry in federation.history(party)]
    with federation.ledger(party) as ledger:
        boundaries = ledger.boundaries("loans").read("bad", ["age"])
    return trail, read_budgets(settings.ledger_place, party, limits), boundaries


def test_forget_leaves_the_audit_trail_and_no_id_and_the_job_never_runs_again(federate):
    pair = federate(marked_tables(), format="csv")
    pair.configure("b", results={"url": f"sqlite:///{pair.folder / 'b/results.db'}"})
    workers = pair.start()
    for job_id, job in {
        "knn": JOB,
        "align": align("ab"),
        "bins": binning("ab"),
        "kept": binning("ab"),
    }.items():
        pair.run(job, job_id)
    before = [audit(pair, party) for party in "ab"]
    assert before[0][2]["age"]
    places = {"a/ledger.db-wal", "b/results.db", "submitter/journal.db", "results/a/knn/run.json"}
    assert places <= marked_files(pair)

    for config in *pair.configs.values(), pair.submitter_config:
        assert fedwarren("forget", config, "knn").returncode == 0
    for job_id in "align", "bins", "bins":
        forget(pair, job_id)
    assert not marked_files(pair)
    assert [audit(pair, party) for party in "ab"] == before
    assert [path.name for path in (pair.folder / "results/a").iterdir()] == ["kept"]
    assert open_results(WorkerSettings.load(pair.configs["b"]).results, "b").read("kept").tables
    [entry] = pair.history("a", "knn")
    assert entry["forgotten"] and entry["job"]["train"] == "people"

    pair.reopen_submitter()
    assert pair.run(JOB, "knn") == "knn"
    with raises(JOB_ID_TAKEN):
        pair.submitter.submit(knn("ab", shards=2), "knn")
    pair.submitter_config.with_name("journal.db").unlink()
    pair.reopen_submitter()
    assert (
        pair.submitter.wait(pair.submitter.submit(JOB, "knn")).describe()
        == "done, forgotten at a and b"
    )
    assert marked_files(pair) == {"submitter/journal.db"}
    assert [audit(pair, party) for party in "ab"] == before
    assert not any(worker.events("message-refused") or worker.events("bug") for worker in workers)


def test_an_error_that_quotes_an_id_and_tables_left_staged_are_forgotten(federate):
    tables = marked_tables()
    tables["b"]["people"].loc[1, "id"] = tables["b"]["people"].loc[0, "id"]
    pair = federate(tables)
    _, b = pair.start()
    with pytest.raises(FedwarrenError):
        pair.run(align("ab"), "twice")
    b.wait_for("job-failed")
    wait_until(lambda: pair.history("a", "twice")[0]["ended"])
    assert MARK in pair.history("b", "twice")[0]["error"]
    left = pair.folder / "results/a/.twice.0123.writing/aligned.csv"
    left.parent.mkdir(parents=True)
    left.write_text(MARK)
    forget(pair, "twice")
    assert not marked_files(pair)
    assert pair.history("b", "twice")[0]["code"] == "repeated-id"


def test_a_job_is_forgotten_only_once_it_has_ended(federate):
    pair = federate(marked_tables())
    [a], settings = pair.start("a"), WorkerSettings.load(pair.configs["a"])
    job_id = pair.submitter.submit(JOB)
    a.wait_for("job-waiting")
    for forget_it in pair.submitter.forget, lambda job_id: forget_job(settings, job_id):
        with raises(NOT_ENDED):
            forget_it(job_id)
        with raises(UNKNOWN_JOB):
            forget_it("unheard-of")
    pair.submitter.cancel(job_id)
    pair.submitter.forget(job_id)
    forget_job(settings, job_id)
    assert not marked_files(pair)


def test_keep_days_forgets_the_jobs_of_that_age_and_no_younger_one(federate):
    pair = federate(marked_tables())
    pair.configure("b", keep_days=1 / 86_400)
    pair.configure("a", keep_days=1)
    a, b = pair.start()
    pair.run(JOB, "old")
    pair.run(binning("ab"), "new")
    b.wait_for("job-forgotten", job_id="old")
    assert not [name for name in marked_files(pair) if name.startswith(("b/", "results/b"))]
    assert a.stop() == 0 and pair.result_folder("a", "old").exists()
    run_sql(
        pair.folder / "a/ledger.db",
        "UPDATE fedwarren_jobs SET ended = ended - 86400 WHERE job_id = 'old'",
    )
    pair.start("a")[0].wait_for("job-forgotten")
    assert marked_files(pair) == {"submitter/journal.db"}
    assert pair.result_folder("a", "new").exists()


def test_no_id_stays_in_the_files_of_postgresqls_tables(federate, postgres_url):
    pair = federate(marked_tables())
    pair.configure("a", ledger=postgres_url, results={"url": postgres_url})
    pair.start()
    pair.run(knn("ab", ids=[f"{MARK}-q1"]), "short")  # too short to be stored compressed
    pair.run(align("ab"), "align")
    engine = sa.create_engine(postgres_url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)

    def marked():
        files = """SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class
            WHERE relkind IN ('r', 't', 'i') AND oid >= 16384"""
        with engine.connect() as connection:
            connection.exec_driver_sql("CHECKPOINT")
            return sum(MARK.encode() in data for data in connection.scalars(sa.text(files)))

    assert marked() >= 4
    for job_id in "short", "align":
        forget(pair, job_id)
    assert not marked()
    pair.run(align("ab"))
