"""Ports for the servers that tests start."""

import socket
import sys
from contextlib import contextmanager


@contextmanager
def reserved_port():
    """A loopback port that the system gives to nobody else, even while its server is down.

    Linux lets a server listen where another socket is only bound. Elsewhere the port is let go.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":
            holder.close()
        yield port
