"""`fedwarren` processes that skip the seconds of importing and compiling. All else is real."""

import multiprocessing
import os
import subprocess

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pytest", "tests.support.preloaded"])


def _interpreter_settings():
    return {name: os.environ[name] for name in os.environ if name.startswith(("PYTHON", "NUMBA"))}


_first_settings = _interpreter_settings()


def can_fork():
    """Not once a test has set a variable that only a new interpreter would heed."""
    return _interpreter_settings() == _first_settings


def _run(*arguments):
    from tests.support.preloaded import run_command

    run_command(*arguments)


class ForkedCommand:
    """As much of `subprocess.Popen` as the tests use. `stdout` and `stderr` are paths.

    `constants` gives new values to modules' constants, by their full names.
    """

    def __init__(self, arguments, stdout, stderr, constants=()):
        self._arguments = arguments
        streams = {1: str(stdout), 2: str(stderr)}
        self._process = _context.Process(
            target=_run, args=[arguments, streams, dict(os.environ), dict(constants)], daemon=True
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
