"""A real PostgreSQL: the one at FEDWARREN_TEST_POSTGRES, or else a private one for this run."""

import os
import pwd
import secrets
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import psycopg
import pytest
import sqlalchemy as sa

from tests.support.conda import install
from tests.support.ports import reserved_port


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of an account that may create databases."""
    if url := os.environ.get("FEDWARREN_TEST_POSTGRES"):
        yield url
    else:
        with private_postgres() as url:
            yield url


@pytest.fixture
def postgres_url(postgres_server):
    """The SQLAlchemy URL of a new, empty database."""
    name = f"test_{secrets.token_hex(6)}"
    url = sa.make_url(postgres_server).set(drivername="postgresql+psycopg")
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def private_postgres():
    # PostgreSQL won't run as root, and the account that runs it can't see into root's home.
    is_root = os.geteuid() == 0
    with patch.dict(os.environ, {"XDG_CACHE_HOME": "/var/cache"} if is_root else {}):
        prefix = install("postgresql=17")
    with tempfile.TemporaryDirectory(prefix="fedwarren-postgres-") as name, reserved_port() as port:
        folder, password = Path(name), secrets.token_hex(8)
        (folder / "password").write_text(password)
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if is_root:
            options |= _hand_to_nobody(folder)
        initdb = "-D data -U test --pwfile password -A password -E UTF8 --no-locale --no-sync"
        subprocess.run([prefix / "bin/initdb", *initdb.split()], check=True, **options)
        settings = f"-D data -F -h 127.0.0.1 -p {port} --unix_socket_directories="
        with (folder / "log").open("w") as log:
            server = subprocess.Popen(
                [prefix / "bin/postgres", *settings.split()], stderr=log, **options
            )
        try:
            url = f"postgresql://test:{password}@127.0.0.1:{port}/postgres"
            _wait_until_up(url, server, folder / "log")
            yield url
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait(30)


def _hand_to_nobody(folder):
    nobody = pwd.getpwnam("nobody")
    for path in (folder, folder / "password"):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _wait_until_up(url, server, log):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return psycopg.connect(url).close()
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")
