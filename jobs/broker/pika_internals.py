"""All that we use of pika beyond its public interface, and the reason why its version is pinned."""

from collections.abc import Callable
from typing import Any


def close_at_once(thread_safe_connection: Any) -> None:
    """In the connection's own thread. pika's public close sleeps 50 ms for each channel."""
    thread_safe_connection._connection.close()


def on_close(thread_safe_channel: Any, closed: Callable[[Exception], None]) -> None:
    """In the connection's own thread. There is no public callback for this."""
    thread_safe_channel._channel.add_on_close_callback(lambda _, reason: closed(reason))


def server_properties(thread_safe_connection: Any) -> dict[str, Any]:
    """What the broker said of itself. It is empty once the connection has closed."""
    return thread_safe_connection._connection.server_properties or {}


def drop_socket(select_connection: Any) -> None:
    """Hang up without waiting for the broker. pika asserts that it was given a reason."""
    select_connection._terminate_stream(ConnectionAbortedError("hung up"))


def unsent_bytes(select_connection: Any) -> int:
    size: int = select_connection._get_write_buffer_size()
    return size


TRANSFER_LIMITS = "_MAX_RECV_BYTES", "_MAX_CONSUME_BYTES", "_MAX_COALESCED_WRITE_BYTES"


def set_transfer_size(select_connection: Any, size: int) -> None:
    """Set how much pika reads and writes at once, for which it has no setting."""
    for limit in TRANSFER_LIMITS:
        setattr(select_connection._transport, limit, size)
