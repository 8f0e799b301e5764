"""`fedwarren` processes that skip the seconds of importing and compiling. All else is real."""

import multiprocessing
import os
import socket
import subprocess
import tempfile

from fedwarren.workers.execution.fork_server import ForkServer

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pytest", "tests.support.preloaded"])


def _interpreter_settings():
    names = [name for name in os.environ if name.startswith(("PYTHON", "NUMBA"))]
    return {name: os.environ[name] for name in names if name != "PYTHONDONTWRITEBYTECODE"}


_first_settings = _interpreter_settings()


def can_fork():
    """Not once a test has set a variable that only a new interpreter would heed."""
    return _interpreter_settings() == _first_settings


def _run(function, environment, *arguments):
    from tests.support import preloaded

    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    getattr(preloaded, function)(*arguments)


def fork_command(arguments, stdout, stderr, constants=()):
    """`stdout` and `stderr` are paths. `constants` are new values for constants, by full name."""
    return Forked("run_command", arguments, {1: str(stdout), 2: str(stderr)}, dict(constants))


def start_fork_server(self, usual=ForkServer._start):
    """In place of `ForkServer._start`, for the jobs that tests run through the Python API."""
    if not can_fork():
        return usual(self)
    self._socket, theirs = socket.socketpair()
    with theirs:
        self._process = Forked("serve_forks", theirs)


class Forked:
    """Runs a function of `preloaded`, and has as much of `subprocess.Popen` as the tests use."""

    def __init__(self, function, *arguments):
        self._arguments = arguments
        self._process = _context.Process(
            target=_run, args=[function, dict(os.environ), *arguments], daemon=True
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._arguments, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()

    def terminate(self):
        self._process.terminate()
