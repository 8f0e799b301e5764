import gc
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fedwarren.jobs.broker.embedded_server import EmbeddedServer
from fedwarren.workers.execution.fork_server import ForkServer
from tests.support.forked import start_fork_server
from tests.support.rabbitmq import RabbitNode, container_vhosts, docker_runs, fresh_vhosts

pytest_plugins = ["tests.support.postgres"]

# The tests start hundreds of interpreters, and without bytecode each takes three times as long.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# Idle threads that spin would take the cores from the other test processes.
os.environ |= {"OPENBLAS_THREAD_TIMEOUT": "4", "OMP_WAIT_POLICY": "passive"}
# Oracles make millions of small objects, and few cycles.
gc.set_threshold(100_000)

WAITING = {"_node", "broker_url", "federate", "rabbitmq_urls"}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """Only the whole suite repays starting processes, each with a RabbitMQ of its own."""
    if [Path(argument).resolve() for argument in config.args] != [Path(__file__).resolve().parent]:
        return 0
    # More than the cores, since many tests wait.
    return min((os.cpu_count() or 1) + 2, 6)


def pytest_collection_modifyitems(items):
    """Mix files that wait for brokers with files that compute, so that the cores stay busy."""
    waiting = {item.path for item in items if WAITING & set(item.fixturenames)}
    computing = {item.path for item in items} - waiting
    # Those that wait are the longest, so they are all begun well before the end.
    turns = {
        path: last * at / len(paths)
        for paths, last in [(waiting, 0.6), (computing, 1)]
        for at, path in enumerate(sorted(paths))
    }
    items.sort(key=lambda item: turns[item.path])


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionstart(session):
    # Fill Numba's cache first, or every process would compile the kernels, and race to store them.
    if session.config.pluginmanager.has_plugin("dsession"):
        command = [sys.executable, "-m", "tests.support.compiling"]
        subprocess.run(command, cwd=session.config.rootpath, check=True)


@pytest.fixture(scope="session", autouse=True)
def _quick_fork_servers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ForkServer, "_start", start_fork_server)
        yield


@pytest.fixture
def short_tmp_path():
    """For TMPDIR. A socket's path has at most 107 bytes, and `tmp_path` may take most of those."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def _node():
    with RabbitNode() as node:
        yield node, fresh_vhosts(node.evaluate, node.url)


@pytest.fixture
def private_rabbitmq(_node):
    """A node that the test may kill and start. Its `url` leads to an empty virtual host."""
    node, urls = _node
    node.url = next(urls)
    yield node
    node.start()


@pytest.fixture(scope="session")
def rabbitmq_urls(request):
    """`next()` gives a URL on a real RabbitMQ.

    Each is an empty virtual host, except that FEDWARREN_TEST_BROKER is used as it is, so tests
    also give their inboxes names of their own.
    """
    if url := os.environ.get("FEDWARREN_TEST_BROKER"):
        yield itertools.repeat(url)
    elif docker_runs():
        with container_vhosts() as urls:
            yield urls
    else:
        yield request.getfixturevalue("_node")[1]


@pytest.fixture
def rabbitmq_url(rabbitmq_urls):
    return next(rabbitmq_urls)


@pytest.fixture(params=["embedded", "rabbitmq"])
def broker_url(request):
    """Runs the test on each broker."""
    if request.param == "embedded":
        with EmbeddedServer() as server:
            yield server.url
    else:
        yield request.getfixturevalue("rabbitmq_url")


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger_place(request, tmp_path):
    """Runs the test on each kind of ledger, in a place that is still empty."""
    if request.param == "sqlite":
        return str(tmp_path / "ledger.db")
    return request.getfixturevalue("postgres_url")
