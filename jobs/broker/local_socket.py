"""Whole messages over unix sockets, for the embedded broker."""

import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

_LENGTH = struct.Struct("!I")
_BUFFER_BYTES = 4 << 20


def dial(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection


def hang_up(connection: socket.socket) -> None:
    """Wake every thread that waits on the socket."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def frame_parts(body: bytes) -> list[bytes]:
    return [_LENGTH.pack(len(body)), body]


def write_frame(connection: socket.socket, body: bytes) -> None:
    connection.sendall(b"".join(frame_parts(body)))


def read_frames(connection: socket.socket) -> Iterator[bytes]:
    """Every message until the connection ends."""
    with suppress(OSError):
        while True:
            [length] = _LENGTH.unpack(_read(connection, _LENGTH.size))
            yield _read(connection, length)


def _read(connection: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := connection.recv(size - len(data), socket.MSG_WAITALL)):
            raise ConnectionResetError
        data += more
    return data


class Listener:
    """Calls `serve` on a new thread for each connection."""

    def __init__(self, path: Path, serve: Callable[[socket.socket], None]) -> None:
        self._path, self._serve = path, serve
        self._connections: set[socket.socket] = set()
        self._is_closed = False
        self._socket = socket.create_server(str(path), family=socket.AF_UNIX)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        # Not every system wakes `accept` when its socket is shut, but all do for a caller.
        with suppress(OSError):
            dial(self._path).close()
            self._thread.join()
        hang_up(self._socket)
        self._socket.close()
        self._path.unlink(missing_ok=True)
        for connection in list(self._connections):
            hang_up(connection)

    def _accept(self) -> None:
        with suppress(OSError):
            while not self._is_closed:
                connection, _ = self._socket.accept()
                self._connections.add(connection)
                threading.Thread(target=self._run, args=[connection], daemon=True).start()

    def _run(self, connection: socket.socket) -> None:
        with connection:
            try:
                self._serve(connection)
            finally:
                self._connections.discard(connection)
