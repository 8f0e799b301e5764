"""Imported once by the process that test workers are forked from, so that they start at once."""

import os
import socket
import sys
from multiprocessing.popen_fork import Popen

os.environ["JE_ARROW_MALLOC_CONF"] = "background_thread:false"  # as in the real fork server

import fedwarren.workers.daemon  # noqa: F401
from fedwarren.__main__ import main
from fedwarren.workers.execution import fork_server, job_process

job_process.preload(warm=True)


class _Forked(Popen):
    """The daemon's fork server, as a child that has nothing left to import."""

    def __init__(self, ours, theirs):
        self.returncode, self.finalizer, self.pid = None, None, os.fork()
        if self.pid == 0:
            ours.close()
            os.setpgid(0, 0)
            fork_server._serve(theirs, warm=False)


def run_worker(arguments, log):
    """`fedwarren worker`. A fork server that has to be replaced is started in the usual way."""
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    usual = fork_server.ForkServer._start

    def start_by_forking(self):
        fork_server.ForkServer._start = usual
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = _Forked(self._socket, theirs)

    fork_server.ForkServer._start = start_by_forking
    sys.argv = ["fedwarren", *arguments]
    main()
