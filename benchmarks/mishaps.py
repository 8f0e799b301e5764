"""What the soak does to a federation, at random, while its jobs run."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

# How often each happens. Each is a method of `Mishaps`.
WEIGHTS = {
    "cut": 10,
    "kill_job_process": 8,
    "kill_worker": 7,
    "stall": 4,
    "alarm": 2,
    "kill_broker": 1,
}


class Mishaps:
    """One at a time, about `every` seconds apart. No party loses its first replica."""

    def __init__(self, federation, node, lines, every):
        self._federation, self._node, self._lines, self._every = federation, node, lines, every
        self._chance, self._stop = random.Random(1), threading.Event()
        self._pool = ThreadPoolExecutor(1)
        self.counts, self.killed = Counter(), []

    def __enter__(self):
        self._running = self._pool.submit(self._run)
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        self._running.result()

    def _run(self):
        # Each comes once before any comes twice, so that a short run meets them all.
        names = list(WEIGHTS)
        while not self._stop.wait(self._chance.uniform(0.5, 1.5) * self._every):
            [name] = [names.pop()] if names else self._chance.choices([*WEIGHTS], WEIGHTS.values())
            getattr(self, name)(self._chance.choice(list(self._lines)))
            self.counts[name] += 1

    def cut(self, party):
        self._lines[party].cut()

    def stall(self, party):
        with self._lines[party].silent():
            self._stop.wait(self._chance.uniform(1, 9))

    def alarm(self, _):
        with self._node.alarm(self._chance.choice(["memory", "disk"])):
            self._stop.wait(self._chance.uniform(0, 3))

    def kill_job_process(self, party):
        self._federation.workers[party][-1].kill_job_process()

    def kill_worker(self, party):
        self.killed.append(worker := self._federation.workers[party][-1])
        assert worker.process.poll() is None, (
            f"a daemon has exited: {worker.log.read_text()[-999:]}"
        )
        worker.kill()
        self._federation.launch(party)

    def kill_broker(self, _):
        self._node.save_queues()
        self._node.kill()
        self._node.start()
