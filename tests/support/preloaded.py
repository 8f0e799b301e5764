"""Imported once by the process that test commands are forked from, so that they start at once."""

import gc
import importlib
import os
import pkgutil
import socket
import sys
from multiprocessing.popen_fork import Popen

os.environ["JE_ARROW_MALLOC_CONF"] = "background_thread:false"  # as in the real fork server

import fedwarren.trial.federation
import fedwarren.workers.daemon
from fedwarren.__main__ import main
from fedwarren.workers.execution import fork_server, job_process

for each in pkgutil.iter_modules([f"{fedwarren.__path__[0]}/commands"], "fedwarren.commands."):
    importlib.import_module(each.name)
job_process.preload(warm=True)
gc.freeze()


def serve_forks(daemon):
    os.setpgid(0, 0)
    fork_server._serve(daemon, warm=False)


class _Forked(Popen):
    """The daemon's fork server, as a child that has nothing left to import."""

    def __init__(self, ours, theirs):
        self.returncode, self.finalizer, self.pid = None, None, os.fork()
        if self.pid == 0:
            ours.close()
            serve_forks(theirs)


def run_command(arguments, streams, constants):
    """A fork server that has to be replaced is started in the usual way."""
    for descriptor, path in streams.items():
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
    for name, value in constants.items():
        module, _, constant = name.rpartition(".")
        assert hasattr(sys.modules[module], constant), name
        setattr(sys.modules[module], constant, value)
    usual = fork_server.ForkServer._start

    def start_by_forking(self):
        fork_server.ForkServer._start = usual
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = _Forked(self._socket, theirs)

    fork_server.ForkServer._start = start_by_forking
    sys.argv = ["fedwarren", *arguments]
    main()
