"""Worker processes that skip the seconds of importing and compiling. All else in them is real."""

import multiprocessing
import os
import subprocess

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pytest", "tests.support.preloaded"])


def _run(arguments, log, environment):
    from tests.support.preloaded import run_worker

    os.environ.update(environment)
    run_worker(arguments, log)


class ForkedWorker:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, log):
        self._process = _context.Process(
            target=_run, args=[arguments, str(log), dict(os.environ)], daemon=True
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("worker", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()

    def terminate(self):
        self._process.terminate()
