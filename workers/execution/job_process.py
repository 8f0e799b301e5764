"""The process that runs one party's attempts, one after another, until its daemon goes."""

import gc
import importlib
import os
import pkgutil
import queue
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.workers import tables
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.execution import memory
from fedwarren.workers.execution.attempt import AttemptRun
from fedwarren.workers.execution.orders import Assignment, Failed, Finished
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.mpc.kernels import load_kernels
from fedwarren.workers.protocols.registry import steps_of

IDLE_SECONDS = 5.0

# What every job would otherwise import on first use.
_LATE_IMPORTS = ["sqlalchemy.dialects.sqlite", "fedwarren.workers.tables.results.formats"]


def preload(warm: bool) -> None:
    for kind in JOB_KINDS:
        steps_of(kind)
    late = list(_LATE_IMPORTS)
    if warm:
        load_kernels()
        for model in JOB_KINDS.values():
            model.model_rebuild()
        late += [
            each.name
            for each in pkgutil.walk_packages(tables.__path__, "fedwarren.workers.tables.")
        ]
        late.append("clevercsv")
    for name in late:
        importlib.import_module(name)


def serve(descriptor: int) -> NoReturn:
    try:
        memory.keep_pages()
        memory.be_first_to_die()
        daemon = Connection(descriptor)
        _JobProcess(daemon, daemon.recv()).serve()
    except (EOFError, ConnectionError, FedwarrenError):
        pass  # The daemon has gone, or meets the same error itself and reports it.
    except BaseException:
        traceback.print_exc()
    os._exit(1)


class _JobProcess:
    def __init__(self, daemon: Connection, settings: WorkerSettings) -> None:
        self._daemon = daemon
        self._settings = settings
        self._ledger = Ledger(settings.ledger_place, settings.name)
        self._messenger = Messenger(settings)
        self._runs: queue.SimpleQueue[AttemptRun] = queue.SimpleQueue()

    def serve(self) -> NoReturn:
        threading.Thread(target=self._listen, daemon=True).start()
        with suppress(FedwarrenError):
            self._messenger.connect()
        self._daemon.send(Finished())
        while True:
            self._daemon.send(self._carry_out(self._next_run()))
            gc.collect()  # An attempt's objects refer to each other, and hold large arrays.

    def _next_run(self) -> AttemptRun:
        with suppress(FedwarrenError):
            self._messenger.broker.prepare_mailbox()
        try:
            return self._runs.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            memory.release_pages()
            return self._runs.get()

    def _carry_out(self, run: AttemptRun) -> Finished | Failed:
        try:
            if not self._messenger.is_connected:
                self._messenger.connect()
            run.carry_out()
        except Exception as cause:
            return Failed.of(cause, self._settings.name)
        finally:
            run.drop_data()
        return Finished()

    def _listen(self) -> NoReturn:
        run = None
        try:
            while True:
                match self._daemon.recv():
                    case WorkerSettings() as reloaded:
                        self._settings = reloaded
                    case Assignment() as assignment:
                        means = self._settings, self._ledger, self._messenger, self._daemon.send
                        run = AttemptRun(assignment, *means)
                        self._runs.put(run)
                    case Failed() as failure if run:
                        run.abort(failure.error)
        finally:
            os._exit(0)
