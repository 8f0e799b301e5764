"""A process that imports everything once, and forks a job process whenever one is wanted.

It has no threads, so it can fork safely. multiprocessing's fork server would do the same, but
its children run the caller's main script again.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NoReturn, Self

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import JOB_PROCESS_DIED

_PID_BYTES = 8


class ForkServer:
    """Starts at once, and imports the protocols while the caller goes on. So start it early.

    With `warm`, it also compiles their kernels, so that not even a first job waits for that.
    """

    def __init__(self, *, warm: bool = False) -> None:
        self._mode = "warm" if warm else "cold"
        self._lock = threading.Lock()
        self._is_closed = False
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fork(self) -> tuple[int, socket.socket]:
        """A new job process: its id, and a socket to it. It ends when the socket closes."""
        ours, theirs = socket.socketpair()
        with self._lock, theirs:
            if self._process.poll() is not None and not self._is_closed:
                self._socket.close()
                self._start()
            with suppress(OSError):
                socket.send_fds(self._socket, [bytes(_PID_BYTES)], [theirs.fileno()])
                if pid := int.from_bytes(self._socket.recv(_PID_BYTES)):
                    return pid, ours
        ours.close()
        raise FedwarrenError(JOB_PROCESS_DIED, "A job process could not be started.")

    def kill(self, pid: int) -> None:
        """Kill a job process and wait for its end. Only its parent knows that the id is its own."""
        with self._lock, suppress(OSError):
            self._socket.sendall(pid.to_bytes(_PID_BYTES))
            self._socket.recv(_PID_BYTES)

    def close(self) -> None:
        """End the fork server, which also releases any thread that waits for it."""
        self._is_closed = True
        self._process.kill()
        self._process.wait()
        self._socket.close()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), self._mode]
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                process_group=0,  # Ctrl-C is the daemon's to handle.
            )


def _serve(daemon: socket.socket, warm: bool) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # pyarrow's unused jemalloc would start a thread. OpenBLAS stops its own before a fork.
    os.environ["JE_ARROW_MALLOC_CONF"] = "background_thread:false"
    # Imports leave no garbage, and later collections would copy every page that children share.
    gc.disable()
    from fedwarren.workers.execution import job_process

    job_process.preload(warm)
    gc.freeze()
    gc.enable()
    children = set()
    with suppress(OSError):
        while (request := socket.recv_fds(daemon, _PID_BYTES, 1))[0]:
            pid, descriptors = int.from_bytes(request[0]), request[1]
            if descriptors:
                pid = os.fork()
                if pid == 0:
                    daemon.close()
                    job_process.serve(descriptors[0])
                os.close(descriptors[0])
                children.add(pid)
            elif pid in children:
                children.remove(pid)
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            daemon.sendall(pid.to_bytes(_PID_BYTES))
    for pid in children:
        os.kill(pid, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2] == "warm")
