"""The places in which a replica runs attempts side by side, each with a job process of its own."""

import queue
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fedwarren.jobs.messaging.envelope import Message
from fedwarren.workers.daemon.dispatch import Dispatcher
from fedwarren.workers.daemon.follower import Follower
from fedwarren.workers.daemon.leader import Leader
from fedwarren.workers.daemon.metrics import Metrics
from fedwarren.workers.daemon.replica import Replica
from fedwarren.workers.daemon.runner import Runner
from fedwarren.workers.daemon.supervisor import Supervisor
from fedwarren.workers.execution.fork_server import ForkServer


class Slot:
    def __init__(self, replica: Replica, fork_server: ForkServer, metrics: Metrics) -> None:
        self.runner = Runner(replica, Supervisor(fork_server, replica), metrics)
        self.follower = Follower(replica, self.runner)
        self.dispatcher = Dispatcher(replica, Leader(replica, self.runner), self.follower)

    def take_work(self, message: Message) -> float | None:
        try:
            return self.dispatcher.take_work(message)
        finally:
            self.runner.end_long_turn()


class Slots:
    """The first free slot is taken, so the others' processes start only when they are needed."""

    def __init__(self, replica: Replica, fork_server: ForkServer, metrics: Metrics) -> None:
        count = replica.settings.jobs_at_once
        self.all = [Slot(replica, fork_server, metrics) for _ in range(count)]
        self._free: queue.PriorityQueue[int] = queue.PriorityQueue()
        for number in range(count):
            self._free.put(number)

    @contextmanager
    def take(self) -> Iterator[Slot]:
        number = self._free.get()
        try:
            yield self.all[number]
        finally:
            self._free.put(number)

    def stop_in(self, seconds: float) -> None:
        for slot in self.all:
            slot.runner.stop_by = min(slot.runner.stop_by, time.monotonic() + seconds)

    def drain(self) -> None:
        """While stopping, wait for the running attempts, and for the verdicts on them."""
        with ExitStack() as taken:
            for _ in self.all:
                taken.enter_context(self.take())
        for slot in self.all:
            slot.follower.await_verdict()

    def close(self) -> None:
        for slot in self.all:
            slot.runner.supervisor.close()
