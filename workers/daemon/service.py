"""The daemon's life: connect, hand out messages, reconnect, and stop."""

import logging
import random
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fedwarren.jobs.broker import Delivery
from fedwarren.jobs.errors import Fault, FedwarrenError, transport
from fedwarren.jobs.errors.service import LEDGER_FULL
from fedwarren.jobs.messaging.envelope import Message
from fedwarren.jobs.messaging.messages import CONTROL, QUESTIONS, WORK
from fedwarren.workers import logs
from fedwarren.workers.commit.answers import take_question
from fedwarren.workers.commit.forgetting import forget_old_jobs, seconds_between_looks
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.daemon.metrics import Metrics
from fedwarren.workers.daemon.replica import Replica
from fedwarren.workers.daemon.slots import Slots
from fedwarren.workers.execution.fork_server import ForkServer

SWEEP_SECONDS = 0.5
FIRST_BACK_OFF_SECONDS, MAX_BACK_OFF_SECONDS = 0.25, 15.0
COME_AGAIN_SECONDS = 2.0
PING_SECONDS = 3.0
PROBE_SECONDS = 2.0


class Daemon:
    def __init__(self, settings: WorkerSettings, fork_server: ForkServer) -> None:
        self.replica = Replica(settings)
        self.is_ready = threading.Event()
        self._metrics = Metrics(self.replica, self.trouble)
        self._slots = Slots(self.replica, fork_server, self._metrics)
        # What needs no job process can be done by any slot's dispatcher, at any time.
        self._dispatcher = self._slots.all[0].dispatcher
        self._controlling = threading.Lock()
        self._stopping = threading.Event()
        self._under_way = self.replica.ledger.jobs.running()
        self._forgetting = threading.Thread(target=self._forget_old_jobs, daemon=True)
        self._probed = 0.0
        self._is_alarmed = False

    def serve(self) -> None:
        """Work until `stop`. It raises only if it cannot start, or the broker refuses it then."""
        self._forgetting.start()
        try:
            if monitor := self.replica.settings.monitor:
                self._metrics.serve(monitor)
            self._slots.all[0].runner.supervisor.ready()
            back_off = FIRST_BACK_OFF_SECONDS
            while not self._stopping.is_set():
                try:
                    self._connect()
                    back_off = FIRST_BACK_OFF_SECONDS
                    while not self._stopping.wait(SWEEP_SECONDS):
                        self._sweep()
                except FedwarrenError as error:
                    if error.reason.fault != Fault.TRANSIENT and not self.is_ready.is_set():
                        raise
                    self._metrics.reconnects.inc()
                    logs.warn("not-connected", str(error), code=error.reason.code)
                    self.replica.messenger.close()
                    self._stopping.wait(back_off * random.uniform(0.5, 1))
                    back_off = min(2 * back_off, MAX_BACK_OFF_SECONDS)
        finally:
            self._shut_down()

    def stop(self, grace: float) -> None:
        """Take no more jobs, and hand running ones back unless they end in `grace` seconds."""
        self._slots.stop_in(grace)
        self._stopping.set()

    def reload(self, config: Path) -> None:
        """Use the file's policy and datasets for later attempts, unless it is bad."""
        try:
            read = WorkerSettings.load(config)
        except FedwarrenError as error:
            message = f"{error} The policy and datasets stay as they were."
            return logs.warn("reload-failed", message, code=error.reason.code)
        changes = {"policy": read.policy, "datasets": read.datasets}
        self.replica.settings = self.replica.settings.model_copy(update=changes)
        logs.note("reloaded", "The policy and datasets are reloaded. Other keys need a restart.")

    @property
    def is_stopping(self) -> bool:
        return self._stopping.is_set()

    def trouble(self) -> str | None:
        """Why this replica could not take a job, if it could not."""
        if self._stopping.is_set():
            return "stopping"
        if not (self.is_ready.is_set() or self._is_alarmed):
            return "starting"
        try:
            self.replica.messenger.broker.check_alarm()
            self.replica.ledger.jobs.get("")
        except FedwarrenError as error:
            return error.reason.code
        return None

    def _connect(self) -> None:
        messenger = self.replica.messenger
        messenger.connect()
        messenger.broker.consume(messenger.address(messenger.name, CONTROL), self._take_control)
        # A job that was withdrawn while this party was away must not start.
        while not self._unless_alarmed(lambda: messenger.ping(messenger.name, PING_SECONDS)):
            if self._stopping.wait(SWEEP_SECONDS):
                return
        self.replica.absent.clear()
        answer = partial(take_question, messenger, self.replica.ledger)
        messenger.broker.subscribe(messenger.address(messenger.name, QUESTIONS), answer)
        work = messenger.address(messenger.name, WORK)
        for busy in range(len(self._slots.all)):
            # A replica that is idle comes before one that is already working.
            messenger.broker.consume(work, self._take_work, priority=-busy)
        self.is_ready.set()
        logs.note("ready", f"{messenger.name} is connected and waiting for jobs.")

    def _unless_alarmed(self, send: Callable[[], object]) -> object:
        """Sit out an alarm on this connection. The broker would not even notice its closing."""
        try:
            answer = send()
        except FedwarrenError as error:
            if error.reason is not transport.BROKER_ALARM:
                raise
            if not self._is_alarmed:
                logs.warn("broker-alarm", str(error), code=error.reason.code)
            self._is_alarmed = True
            return None
        if self._is_alarmed:
            logs.note("broker-alarm-over", "The broker takes messages again.")
        self._is_alarmed = False
        return answer

    def _sweep(self) -> None:
        broker = self.replica.messenger.broker
        if time.monotonic() > self._probed + PROBE_SECONDS:
            self._unless_alarmed(lambda: broker.probe(self.replica.name))
            self._probed = time.monotonic()
        if self._is_alarmed:
            return
        try:
            while self._under_way and not self._stopping.is_set():
                self.replica.commit.look_into(self._under_way[-1])
                self._under_way.pop()
            while not self._stopping.is_set() and (record := self.replica.ledger.jobs.take_due()):
                self._dispatcher.revive(record)
        except Exception as cause:
            _log_trouble(cause)
            self.replica.messenger.broker.check()
            self._stopping.wait(COME_AGAIN_SECONDS)

    def _forget_old_jobs(self) -> None:
        """On a thread of its own, since it must go on while the broker is away."""
        while not self._stopping.is_set():
            try:
                forget_old_jobs(self.replica.ledger, self.replica.settings)
            except Exception as cause:
                _log_trouble(cause)
            self._stopping.wait(seconds_between_looks(self.replica.settings))

    def _take_work(self, delivery: Delivery) -> None:
        with self._slots.take() as slot:
            # Left unsettled, the message goes to another replica once we disconnect.
            if not self._stopping.is_set():
                self._take(delivery, slot.take_work)

    def _take_control(self, delivery: Delivery) -> None:
        with self._controlling:
            self._take(delivery, self._dispatcher.take_control)

    def _take(self, delivery: Delivery, handle: Callable[[Message], float | None]) -> None:
        message = None
        try:
            message = self.replica.messenger.open(delivery.body)
            self.replica.absent.discard(message.sender)
            delay = handle(message)
        except Exception as cause:
            job_id = message.job_id[:128] if message else None
            if isinstance(cause, FedwarrenError) and not _is_own_trouble(cause, message):
                code = cause.reason.code
                self._metrics.refused.labels(code).inc()
                logs.warn("message-refused", str(cause), job_id=job_id, code=code)
                delay = None
            else:
                _log_trouble(cause, job_id)
                # What cannot be explained would fail again. The ledger brings its job back.
                delay = COME_AGAIN_SECONDS if isinstance(cause, FedwarrenError) else None
        if delay is None:
            delivery.ack()
        else:
            delivery.put_back(delay)

    def _shut_down(self) -> None:
        self.stop(self.replica.settings.shutdown_grace)
        logs.note("stopping", f"{self.replica.name} takes no more jobs.")
        self._slots.drain()
        with self._controlling:
            self.replica.messenger.close()
        self._slots.close()
        self._metrics.close()
        self._forgetting.join()
        self.replica.close()
        logs.note("stopped", f"{self.replica.name} has stopped.")


def _is_own_trouble(error: FedwarrenError, message: Message | None) -> bool:
    """Whether the fault is this party's and not the message's, which should then come again."""
    is_transient = message is not None and error.reason.fault == Fault.TRANSIENT
    return is_transient or error.reason in (transport.BAD_KEY_FILE, LEDGER_FULL)


def _log_trouble(cause: Exception, job_id: str | None = None) -> None:
    if isinstance(cause, FedwarrenError):
        logs.warn("trouble", str(cause), job_id=job_id, code=cause.reason.code)
    else:
        trace = "".join(traceback.format_exception(cause))
        logs.note("bug", f"Unexpected {cause!r}.", logging.ERROR, job_id=job_id, trace=trace)
