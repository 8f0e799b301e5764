"""Real RabbitMQ for tests and benchmarks. Nothing here needs pytest."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
import warnings
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import conda
from tests.support.ports import reserved_port

VERSION = "4.2.5"
NODE_NAME = "test@localhost"
START_SECONDS = 300
# One scheduler does the tests' little work on a third less CPU. Benchmarks get the usual number.
SCHEDULERS = "+S 1:1 +SDcpu 1:1 +SDio 2" if "PYTEST_VERSION" in os.environ else ""


class RabbitNode:
    """A private node on loopback, with its files in a fresh folder. Use it as a context manager.

    `config` is added to its rabbitmq.conf. The account `guest` has full rights.
    """

    def __init__(self, config="", version=VERSION):
        self.prefix = conda.install(f"rabbitmq-server={version}")
        self.folder = Path(tempfile.mkdtemp(prefix="fedwarren-rabbitmq-"))
        self._ports = ExitStack()
        self.port, epmd_port, dist_port = (
            self._ports.enter_context(reserved_port()) for _ in range(3)
        )
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}/%2F"
        self.process = self._epmd = None
        (self.folder / "rabbitmq.conf").write_text(config)
        self._env = {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(epmd_port),
            # On a busy machine, schedulers that spin make rabbitmqctl take minutes.
            "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} "
            f"+sbwt none +sbwtdcpu none +sbwtdio none {SCHEDULERS}",
            "RABBITMQ_NODENAME": NODE_NAME,
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": str(self.port),
            "RABBITMQ_DIST_PORT": str(dist_port),
            "RABBITMQ_CTL_DIST_PORT_MIN": "0",
            "RABBITMQ_CTL_DIST_PORT_MAX": "0",
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_LOGS": "-",
            # Without this the process is a shell, and killing it would orphan the node.
            "RABBITMQ_ALLOW_INPUT": "1",
        }

    def start(self):
        """Start the node, or restart it with its data after `kill`, and wait until it is ready."""
        if self.process and self.process.poll() is None:
            return
        starts = self.log.count("Server startup complete")
        self._epmd = self._epmd or self._spawn("epmd")
        self.process = self._spawn("rabbitmq-server", "-noinput")
        deadline = time.monotonic() + START_SECONDS
        while self.log.count("Server startup complete") == starts:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"RabbitMQ did not start:\n{self.log[-3000:]}")
            time.sleep(0.05)

    def save_queues(self):
        """Write the node's list of quorum queues to disk now. It does so itself only when idle."""
        self.evaluate("[dets:sync(Table) || Table <- dets:all()].")

    @contextmanager
    def alarm(self, resource):
        """While this lasts, the node takes itself to be short of `memory` or `disk`."""
        name = f"{{resource_limit, {resource}, node()}}"
        self.evaluate(f"rabbit_alarm:set_alarm({{{name}, []}}).")
        try:
            yield
        finally:
            self.evaluate(f"rabbit_alarm:clear_alarm({name}).")

    def kill(self):
        """SIGKILL. A new quorum queue survives it only after `save_queues`."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        for process in filter(None, [self.process, self._epmd]):
            process.kill()
            process.wait()
        self._ports.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        path = self.folder / "output.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def evaluate(self, erlang):
        """As `rabbitmqctl eval`, which takes a second to start."""
        command = [self.prefix / "lib/erlang/bin/erl_call", "-sname", NODE_NAME, "-R", "-e"]
        done = subprocess.run(
            command, input=f"{erlang}\n", env=self._env, capture_output=True, text=True, timeout=120
        )
        if not done.stdout.startswith("{ok,"):
            raise RuntimeError(f"erl_call failed: {done.stdout}{done.stderr}")

    def ctl(self, *arguments):
        """Run rabbitmqctl, and return what it prints."""
        command = ["rabbitmqctl", "--silent", *arguments]
        done = subprocess.run(command, env=self._env, capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise RuntimeError(f"rabbitmqctl failed: {done.stdout}{done.stderr}")
        return done.stdout

    def queues(self, url):
        """How many messages each queue of the URL's virtual host holds."""
        vhost = url.rpartition("/")[2].replace("%2F", "/")
        rows = self.ctl("list_queues", "-p", vhost, "name", "messages", "--formatter", "json")
        return {row["name"]: row["messages"] for row in json.loads(rows)}

    def _spawn(self, *command):
        with (self.folder / "output.log").open("ab") as log:
            return subprocess.Popen(
                command, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )


def fresh_vhosts(evaluate, url):
    """URLs of empty virtual hosts without end."""
    while True:
        name = f"test-{secrets.token_hex(6)}"
        evaluate(
            f'rabbit_vhost:add(<<"{name}">>, <<"test">>), rabbit_auth_backend_internal:'
            f'set_permissions(<<"guest">>, <<"{name}">>, <<".*">>, <<".*">>, <<".*">>, <<"test">>).'
        )
        yield f"{url.rpartition('/')[0]}/{name}"


def docker_runs():
    if not (os.environ.get("DOCKER_HOST") or Path("/var/run/docker.sock").exists()):
        return False
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def container_vhosts():
    """`fresh_vhosts` on a RabbitMQ container."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        from testcontainers.community.rabbitmq import RabbitMqContainer

        container = RabbitMqContainer(f"rabbitmq:{VERSION}", 5672, "guest", "guest").start()

    def evaluate(erlang):
        done = container.exec(["rabbitmqctl", "eval", erlang])
        if done.exit_code:
            raise RuntimeError(f"rabbitmqctl failed: {done.output}")

    try:
        address = container.get_connection_params()
        yield fresh_vhosts(evaluate, f"amqp://guest:guest@{address.host}:{address.port}/")
    finally:
        container.stop()
