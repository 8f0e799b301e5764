"""The daemon's hold on its job process."""

import math
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import JOB_PROCESS_DIED
from fedwarren.workers import logs
from fedwarren.workers.daemon.replica import Replica
from fedwarren.workers.execution.fork_server import ForkServer
from fedwarren.workers.execution.orders import Assignment, Failed, Finished, PhaseUpdate

START_SECONDS = 60.0
CHECK_SECONDS = 0.2
# A job process that is told to stop, and is deep in a computation, is killed after this long.
ABORT_SECONDS = 1.0


class Supervisor:
    """The process stays from job to job, warm and connected, and is replaced if it dies."""

    def __init__(self, fork_server: ForkServer, replica: Replica) -> None:
        self._fork_server = fork_server
        self._replica = replica
        self._settings = replica.settings  # those that the process holds
        self._pipe: Connection | None = None
        self.pid = 0

    def ready(self) -> Connection:
        """Wait until there is a job process that can start at once."""
        # An idle process says nothing, so anything to read is its end.
        if self._pipe is None or self._pipe.poll():
            self.close()
            self.pid, link = self._fork_server.fork()
            self._pipe = Connection(link.detach())
            try:
                self._pipe.send(self._settings)
                if not self._pipe.poll(START_SECONDS):
                    raise TimeoutError
                self._pipe.recv()
            except (EOFError, OSError):
                self.close()
                raise FedwarrenError(JOB_PROCESS_DIED, "A job process failed to start.") from None
            logs.note("job-process", "A job process is ready.", job_pid=self.pid)
        return self._pipe

    def run(
        self, assignment: Assignment, check: Callable[[], None], tell: Callable[[PhaseUpdate], None]
    ) -> Failed | None:
        """Run an attempt. `check` is called now and then, and stops it by raising."""
        name, pipe = self._settings.name, self.ready()
        aborted, kill_at = None, math.inf
        try:
            if self._settings is not self._replica.settings:
                self._settings = self._replica.settings
                pipe.send(self._settings)
            pipe.send(assignment)
            while time.monotonic() < kill_at:
                match pipe.recv() if pipe.poll(CHECK_SECONDS) else None:
                    case Finished():
                        return None
                    case Failed() as failure:
                        return failure
                    case PhaseUpdate() as progress:
                        tell(progress)
                try:
                    if aborted is None:
                        check()
                except FedwarrenError as error:
                    aborted, kill_at = Failed.of(error, name), time.monotonic() + ABORT_SECONDS
                    pipe.send(aborted)
        except (EOFError, OSError):
            pass
        except Exception as cause:
            # Left running, the process would give this attempt's outcome to the next.
            aborted = Failed.of(cause, name)
        self.close()
        return aborted or Failed.of(FedwarrenError(JOB_PROCESS_DIED), name)

    def close(self) -> None:
        if self._pipe is not None:
            self._fork_server.kill(self.pid)
            self._pipe.close()
            self._pipe = None
