import csv
import datetime
import json
import multiprocessing
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.tables.results import ResultsTarget, open_results, read_results, write_table
from tests.tables.helpers import refusal

TABLES = {
    "bins": pa.table(
        {
            "feature": ["007", "NA", "", None, "=1+1", "'=x", 'a,"\nb'],
            '=odd"); --%s:x': [0.1 + 0.2, float("inf"), -float("inf"), None, 5e-324, 1.0, -1e300],
            "bin": pa.array([0, -1, 127, -128, None, 2, 3], pa.int8()),
            "id": [2**63 - 1, -(2**63), 0, None, 1, 2, 3],
            "selected": [True, False, None, True, True, True, True],
            "iv": pa.nulls(7, pa.float64()),
        }
    ),
    "lone": pa.table({"x": [None, 1, None]}),
    "empty": pa.table({"id": pa.array([], pa.large_string()), "n": pa.array([], pa.int16())}),
}


def describe(seconds):
    return {"phases": {"write": seconds}}


@pytest.fixture(params=["parquet", "csv", "sqlite", "postgres"])
def target(request, tmp_path):
    if request.param == "postgres":
        return ResultsTarget(url=request.getfixturevalue("postgres_url"))
    if request.param == "sqlite":
        return ResultsTarget(url=f"sqlite:///{tmp_path / 'results.db'}")
    return ResultsTarget(path=tmp_path / "out", format=request.param)


def stored(target):
    """The names of the files or SQL tables that hold any results, staged or not."""
    if target.path:
        return {path.name for path in target.path.rglob("*") if path.is_file()}
    names = sa.inspect(sa.create_engine(target.url, poolclass=sa.NullPool)).get_table_names()
    return set(names) - {"fedwarren_results", "fedwarren_staged"}


def store_job(target, tables, job_id="job", party="bank"):
    store = open_results(target, party)
    store.stage(job_id, "a1", tables, describe)
    store.commit(job_id, "a1")
    return store.read(job_id)


def test_results_come_back_with_their_types_and_exact_values(target):
    tables, run = store_job(target, TABLES)
    assert tables == TABLES
    assert run["phases"]["write"] > 0 and run["results"]["version"] == 1


def test_a_type_that_csv_and_sql_lack_comes_back_as_text(target):
    moment = datetime.datetime(2024, 1, 31, 9, 30)
    table = pa.table({"at": [moment], "day": [moment.date()], "t": [moment.time()], "b": [b"\xff"]})
    [row] = store_job(target, {"t": table}).tables["t"].to_pylist()
    as_text = (
        {} if target.path and target.format == "parquet" else {"t": "09:30:00.000000", "b": "ff"}
    )
    assert row == table.to_pylist()[0] | as_text


def test_a_dictionary_comes_back_as_its_values(target):
    woe = pa.array([0.1 + 0.2, -0.25, 0.1 + 0.2])
    tables, _ = store_job(target, {"t": pa.table({"x": woe.dictionary_encode()})})
    assert tables["t"] == pa.table({"x": woe})

    # Other programs read it without run.json.
    if target.url:
        engine = sa.create_engine(target.url, poolclass=sa.NullPool)
        column = pd.read_sql_table("bank_job_t", engine)["x"]
    elif target.format == "csv":
        with (target.path / "bank/job/t.csv").open() as file:
            column = pd.DataFrame(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))["x"]
    else:
        column = pd.read_parquet(target.path / "bank/job/t.parquet")["x"]
    assert column.dtype == float and column.tolist() == woe.to_pylist()


def test_only_the_committed_attempt_is_seen_and_it_is_there_for_good(target):
    store = open_results(target, "bank")
    for number in (1, 2):
        store.stage("job", f"a{number}", {"t": pa.table({"n": [number]})}, describe)
    assert refusal(store.read, "job").reason.code == "unreadable-results"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: open_results(target, "bank").commit("job", "a2"), range(3)))
    for attempt in ("a1", "a2", "never"):
        store.discard("job", attempt)
    assert store.read("job").tables["t"].to_pydict() == {"n": [2]}
    assert stored(target) in ({"bank_job_t"}, {f"t.{target.format}", "run.json"})
    assert "already holds" in refusal(store.stage, "job", "a3", TABLES, describe).detail


def stage_and_die(target, attempt, is_midway):
    def die(seconds=None):
        os.kill(os.getpid(), signal.SIGKILL)

    open_results(target, "bank").stage("job", attempt, TABLES, die if is_midway else describe)
    die()


def in_process(function, *arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pandas", "sqlalchemy", "pytest", "hypothesis"])
    process = context.Process(target=function, args=arguments)
    process.start()
    process.join(60)
    return process.exitcode


def test_after_a_crash_whole_results_can_be_committed_and_half_ones_cannot(target):
    store = open_results(target, "bank")
    assert in_process(stage_and_die, target, "half", True) == -signal.SIGKILL
    assert refusal(store.commit, "job", "half").reason.code == "unwritable-results"
    store.discard("job", "half")
    assert not stored(target)
    assert in_process(stage_and_die, target, "whole", False) == -signal.SIGKILL
    store.commit("job", "whole")
    assert store.read("job").tables == TABLES


def stage_without_room(target):
    sys.dont_write_bytecode = True  # Python would keep a cached module that the limit cut short
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
    tables = {"big": pa.table({"x": [1 / n for n in range(1, 10_000)]})}
    error = refusal(open_results(target, "bank").stage, "job", "a1", tables, describe)
    os._exit(0 if error.reason.code == "disk-full" else 1)


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_a_full_disk_is_named_and_leaves_nothing(tmp_path, file_format):
    target = ResultsTarget(path=tmp_path, format=file_format)
    assert in_process(stage_without_room, target) == 0
    assert not stored(target)


def test_jobs_with_like_names_do_not_share_sql_tables(database_url):
    target = ResultsTarget(url=database_url)
    jobs = [("a", "b_c"), ("a_b", "c"), ("a", "b-c"), ("A_b", "c"), ("1", "x" * 63 + "y")]
    for number, (party, job_id) in enumerate([*jobs, ("1", "x" * 64)]):
        tables = {"predictions": pa.table({"n": [number]})}
        assert store_job(target, tables, job_id, party).tables == tables
    assert len(stored(target)) == 6


def test_a_name_that_postgres_would_cut_short_is_refused(postgres_url):
    tables = {"t": pa.table({"é" * 32: [1]})}
    assert "too long" in refusal(store_job, ResultsTarget(url=postgres_url), tables).detail


@pytest.mark.parametrize("name", ["../x", "/x", "a/b", ".", "x\n"])
def test_no_name_reaches_outside_the_folder(tmp_path, name):
    target = ResultsTarget(path=tmp_path / "a" / "out")
    refusal(store_job, target, TABLES, job_id=name)
    refusal(store_job, target, TABLES, party=name)
    refusal(store_job, target, {name: TABLES["lone"]})
    assert not stored(ResultsTarget(path=tmp_path))


def test_csv_has_no_cell_that_a_spreadsheet_would_run(tmp_path):
    risky = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    write_table(pa.table({"=x": [*risky, "-9"], "n": [-1.5] * 8}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["'=x", "n"], *([f"'{text}", "-1.5"] for text in risky), ["-9", "-1.5"]]


@given(st.lists(st.text("'=-+@ \t\n\",1a", max_size=5) | st.none(), max_size=30))
def test_the_guard_against_formulas_is_undone_exactly(tmp_path_factory, cells):
    target = ResultsTarget(path=tmp_path_factory.mktemp("out"), format="csv")
    tables = {"t": pa.table({"x": pa.array(cells, pa.string())})}
    assert store_job(target, tables).tables == tables


def test_one_table_is_written_by_its_extension(tmp_path):
    table = pa.table({"id": ["a", "b"], "bin": [0, -1]})
    for name, read in [
        ("t.parquet", pd.read_parquet),
        ("new/T.CSV", pd.read_csv),
        ("t.csv.gz", pd.read_csv),
        ("t.tsv", pd.read_table),
    ]:
        write_table(table, tmp_path / name)
        assert read(tmp_path / name).to_dict("list") == table.to_pydict()
    assert ".parquet" in refusal(write_table, table, tmp_path / "t.doc").detail


def test_version_1_opens_and_a_later_version_is_refused(tmp_path):
    manifest = {"version": 1, "format": "csv", "tables": {"t": {"id": "string", "n": "int8"}}}
    (tmp_path / "t.csv").write_text('"id","n"\n"\'=007",-1\n')
    (tmp_path / "run.json").write_text(json.dumps({"results": manifest}))
    assert read_results(tmp_path).tables["t"].to_pydict() == {"id": ["=007"], "n": [-1]}
    (tmp_path / "run.json").write_text(json.dumps({"results": {"version": 2}}))
    assert "Upgrade" in refusal(read_results, tmp_path).detail


def test_parquet_results_count_their_nulls_for_readers_that_need_it(tmp_path):
    write_table(pa.table({"id": [1, 2, 3]}), tmp_path / "t.parquet")
    assert (
        pq.read_metadata(tmp_path / "t.parquet").row_group(0).column(0).statistics.null_count == 0
    )


@pytest.mark.parametrize("url", ["mysql://u:hunter2@localhost/db", "duckdb:///r.db", "sqlite://"])
def test_a_database_that_cannot_hold_results_is_refused_before_it_is_used(url):
    with pytest.raises(FedwarrenError, match="PostgreSQL or of a SQLite file") as refused:
        open_results(ResultsTarget(url=url), "bank")
    assert refused.value.reason.fault.exit_code == 2 and "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("target", "cell", "most", "too_many"),
    [
        ("postgres", pa.array([0.5]), 1000, 1100),
        ("postgres", pa.array([1], pa.int8()), 1600, 1601),
        ("postgres", pa.array(["abcdefghijklmnopqrstuvw"]), 330, 350),
        ("sqlite", pa.array([0.5]), 2000, 2001),
    ],
    indirect=["target"],
)
def test_a_database_holds_the_stated_width_and_names_the_cause_beyond(target, cell, most, too_many):
    def wide(columns):
        return {"wide": pa.table({f"c{number}": cell for number in range(columns)})}

    with pytest.raises(FedwarrenError, match="more columns than the database"):
        store_job(target, wide(too_many))
    assert not stored(target)
    store_job(target, wide(most))
    assert open_results(target, "bank").read("job").tables == wide(most)


def test_a_store_finds_and_removes_one_jobs_results_staged_or_committed(target):
    store = open_results(target, "bank")
    assert store.find("job") is None
    store_job(target, TABLES, "job-2")
    for attempt in "first", "second":
        store.stage("job", attempt, TABLES, lambda _, name=attempt: {"attempt": name})
    assert store.find("job") is None and store.find("job", "second")["attempt"] == "second"
    store.commit("job", "first")
    store.remove("job", committed=False)
    assert store.find("job", "second")["attempt"] == "first"
    store.remove("job", committed=True)
    store.scrub()
    assert store.find("job") is None and store.read("job-2").tables == TABLES
    store.remove("job-2", committed=True)
    assert not stored(target)
