import socket

import pytest
import sqlalchemy as sa

from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.source import DatasetSource
from tests.tables.helpers import FRAME, MEANING, meaning, refusal, values


def query(url, text):
    return open_dataset(DatasetSource(url=url, query=text))


@pytest.fixture
def loans(database_url):
    FRAME.to_sql("loans", sa.create_engine(database_url, poolclass=sa.NullPool), index=False)
    return database_url


def test_a_query_reads_as_the_clean_table(loans):
    assert meaning(query(loans, "SELECT * FROM loans;\n")) == MEANING


def test_a_query_runs_as_it_is_written(loans):
    text = "SELECT age, ':x' AS \"a%b\" FROM loans WHERE city LIKE 'K%' ORDER BY age DESC -- note"
    dataset = query(loans, text)
    assert (values(dataset, "age"), values(dataset, "a%b")) == ([39, 31], [":x", ":x"])


def test_a_query_may_give_no_rows_or_a_lone_null(loans):
    assert query(loans, "SELECT * FROM loans WHERE age < 0").kind("age") == "empty"
    assert values(query(loans, "SELECT income FROM loans"), "income") == MEANING["income"]


def test_the_fingerprint_follows_the_rows(loans):
    ordered = "SELECT * FROM loans ORDER BY age"
    assert query(loans, ordered).fingerprint == query(loans, ordered).fingerprint
    assert query(loans, ordered).fingerprint != query(loans, f"{ordered} DESC").fingerprint


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM loans RETURNING age",
        "WITH gone AS (DELETE FROM loans RETURNING age) SELECT * FROM gone",
        "SELECT * FROM absent",
    ],
)
def test_a_query_that_is_wrong_or_writes_is_refused(loans, text):
    assert refusal(query, loans, text).reason.code == "unreadable-table"
    assert query(loans, "SELECT * FROM loans").rows == 5


def test_postgres_types_keep_their_meaning(postgres_url):
    dataset = query(
        postgres_url.replace("+psycopg", ""),
        "SELECT 123456789012345678901::numeric AS id, 1.234::numeric AS n, 0.1::float8 + 0.2 AS f, "
        "'-infinity'::float8 AS low, true AS b, now() AS t, E'a,\"\\n b' AS s, "
        "7::numeric(9, 2) AS k",
    )
    assert dataset.ids(["k"]).to_pylist() == ["7"]
    assert meaning(dataset) == {
        "id": ["123456789012345678901"],
        "n": [1.234],
        "f": [0.1 + 0.2],
        "low": [-float("inf")],
        "b": ["true"],
        "t": "dates",
        "s": ['a,"\n b'],
        "k": [7],
    }


def test_sqlite_may_change_a_columns_type_at_any_row(tmp_path):
    (tmp_path / "empty.db").touch()
    dataset = query(
        f"sqlite:///{tmp_path / 'empty.db'}",
        "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 30000) "
        "SELECT iif(n < 30000, n, 0.5) AS x, iif(n < 30000, n, 'NA') AS y FROM t",
    )
    assert values(dataset, "x") == [*range(1, 30000), 0.5]
    assert values(dataset, "y") == [*range(1, 30000), None]


def test_a_missing_sqlite_file_is_named_and_not_made(tmp_path):
    assert "absent.db" in refusal(query, f"sqlite:///{tmp_path / 'absent.db'}", "SELECT 1").detail
    assert not list(tmp_path.iterdir())


def test_a_database_that_is_down_is_a_transient_fault_and_its_password_stays_hidden():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/x"
        error = refusal(query, url, "SELECT 1")
    assert error.reason.code == "database-unreachable" and "hunter2" not in error.detail
