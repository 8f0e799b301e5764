"""A party's line to the broker, which a test can cut or silence. Nothing here needs pytest."""

import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Line:
    """A proxy on loopback. `url` is the broker's URL by way of it. Use it as a context manager.

    With `heartbeat`, those who use the URL give up on a silent broker after twice those seconds.
    """

    def __init__(self, url, heartbeat=None):
        self._broker = urlsplit(url)
        self._server = socket.create_server(("127.0.0.1", 0))
        account, at, _ = self._broker.netloc.rpartition("@")
        address = f"{account}{at}127.0.0.1:{self._server.getsockname()[1]}"
        query = f"heartbeat={heartbeat}" if heartbeat else ""
        self.url = self._broker._replace(netloc=address, query=query).geturl()
        self.bytes = 0  # carried so far, both ways
        self.after_piece = lambda: None  # called as each piece has been carried
        self._plans = []
        self._ends, self._lock = set(), threading.Lock()
        self._flows = threading.Event()
        self._flows.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _drop(self._server)
        self._server.close()
        self._flows.set()
        self.cut()

    def cut(self):
        """Drop every connection. New ones are taken at once."""
        for end in list(self._ends):
            _drop(end)

    def cut_after(self, *amounts):
        """Cut the line as it passes each of these numbers of bytes from now."""
        for amount in amounts:
            self.do_after(amount, self.cut)

    def do_after(self, amount, action):
        """Call `action` once so many more bytes have passed. No more pass until it returns."""
        with self._lock:
            self._plans.append((self.bytes + amount, action))
            self._plans.sort(key=lambda plan: plan[0])

    def fall_silent(self):
        """From now on nothing gets through, and nobody is told."""
        self._flows.clear()

    @contextmanager
    def silent(self):
        self.fall_silent()
        try:
            yield
        finally:
            self._flows.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._server.accept()
                threading.Thread(target=self._join, args=[near], daemon=True).start()

    def _join(self, near):
        address = self._broker.hostname, self._broker.port or 5672
        with near, suppress(OSError), socket.create_connection(address) as far:
            self._ends |= {near, far}
            back = threading.Thread(target=self._carry, args=[far, near], daemon=True)
            back.start()
            self._carry(near, far)
            back.join()
            self._ends -= {near, far}

    def _carry(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 18):
                self._flows.wait()
                sink.sendall(data)
                with self._lock:
                    self.bytes += len(data)
                    self.after_piece()
                    if self._plans and self.bytes >= self._plans[0][0]:
                        self._plans.pop(0)[1]()
        self._flows.wait()
        _drop(source)
        _drop(sink)


def _drop(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
