"""A loopback proxy that makes the broker seem far away.

    with SlowLink(url, round_trip=0.040, megabits=100) as link:
        ...  # connect to link.url

One link stands for one organisation's line: its connections share the bandwidth, each way. Two
parties are 40 ms apart if one of them is behind such a link, or each behind one of 20 ms.
"""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit

PACKET_BYTES = 1 << 16
# How much a sender may queue at the bottleneck before it is made to wait, like a router's buffer.
QUEUE_SECONDS = 0.02


class _Direction:
    def __init__(self, delay: float, bytes_a_second: float) -> None:
        self._delay, self._rate = delay, bytes_a_second
        self._free_at, self.bytes = 0.0, 0

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        with suppress(OSError):
            while packet := await source.read(PACKET_BYTES):
                self.bytes += len(packet)
                self._free_at = max(self._free_at, loop.time()) + len(packet) / self._rate
                loop.call_at(self._free_at + self._delay, _deliver, sink, packet)
                await asyncio.sleep(self._free_at - loop.time() - QUEUE_SECONDS)
                await sink.drain()
        await asyncio.sleep(max(0.0, self._free_at - loop.time()) + self._delay + 0.001)
        sink.close()


def _deliver(sink: asyncio.StreamWriter, packet: bytes) -> None:
    if not sink.is_closing():
        sink.write(packet)


class SlowLink:
    """Serves on a thread of this process. `url` is the broker's URL by way of the link."""

    url: str

    def __init__(self, url: str, round_trip: float = 0.040, megabits: float = 100) -> None:
        self._broker = urlsplit(url)
        self._up, self._down = (_Direction(round_trip / 2, megabits * 125_000) for _ in range(2))
        self._port: Future[int] = Future()
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    @property
    def bytes(self) -> int:
        """Carried so far, both ways."""
        return self._up.bytes + self._down.bytes

    def __enter__(self) -> Self:
        self._thread.start()
        account, at, _ = self._broker.netloc.rpartition("@")
        address = f"{account}{at}127.0.0.1:{self._port.result(timeout=10)}"
        self.url = self._broker._replace(netloc=address).geturl()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()

    async def _serve(self) -> None:
        server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self._port.set_result(server.sockets[0].getsockname()[1])
        await asyncio.wrap_future(self._stop)
        server.close()

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writers = [writer]
        with suppress(OSError, asyncio.CancelledError):
            far = await asyncio.open_connection(self._broker.hostname, self._broker.port or 5672)
            writers.append(far[1])
            await asyncio.gather(self._up.carry(reader, far[1]), self._down.carry(far[0], writer))
        for each in writers:
            each.close()
