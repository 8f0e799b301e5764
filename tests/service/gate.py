"""Holds a job at a known point, so that no test has to be quicker than the job."""

import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import yaml

from tests.support.federation import PATIENCE, wait_until


@contextmanager
def locked(database, mode):
    with closing(sqlite3.connect(database, timeout=PATIENCE)) as connection:
        connection.execute(f"BEGIN {mode}")
        yield


def add_gate(federation, party):
    """Move a party's KNN queries to a database, before its workers start."""
    database = federation.folder / "gate.db"
    with closing(sqlite3.connect(database)) as connection:
        federation.frames[party]["asked"].to_sql("asked", connection, index=False)
    source = {"url": f"sqlite:///{database}?timeout={PATIENCE}", "query": "SELECT * FROM asked"}
    datasets = yaml.safe_load(federation.configs[party].read_text())["datasets"]
    federation.configure(party, datasets=datasets | {"asked": source})
    return federation


def gate_shut(federation):
    """While this lasts, a KNN attempt that all have joined waits to read those queries."""
    return locked(federation.folder / "gate.db", "EXCLUSIVE")


def process_state(pid):
    """As `ps` gives it: T for stopped, Z for a zombie, and nothing for one that has gone."""
    command = ["ps", "-o", "stat=", "-p", str(pid)]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def freeze(worker):
    """Stop a daemon, at a moment when it has no lock that would stop its job process too."""
    with locked(worker.log.with_name("ledger.db"), "IMMEDIATE"):
        worker.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: process_state(worker.process.pid).startswith("T"))
