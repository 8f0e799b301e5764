"""A replica's health check and Prometheus metrics."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers import logs
from fedwarren.workers.config.settings import Monitor
from fedwarren.workers.daemon.replica import Replica

_SECONDS = [0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000]


class Metrics:
    def __init__(self, replica: Replica, trouble: Callable[[], str | None]) -> None:
        self._replica, self._trouble = replica, trouble
        self._server: ThreadingHTTPServer | None = None
        self._registry = own = CollectorRegistry()
        self.attempts = Counter("fedwarren_attempts", "By outcome.", ["outcome"], registry=own)
        self.refused = Counter("fedwarren_refused_messages", "By cause.", ["code"], registry=own)
        self.reconnects = Counter("fedwarren_broker_losses", "Lost connections.", registry=own)
        self.busy = Gauge("fedwarren_busy", "Running attempts.", registry=own)
        self.attempt_seconds = Histogram(
            "fedwarren_attempt_seconds", "Waiting included.", buckets=_SECONDS, registry=own
        )
        ProcessCollector(registry=own)
        own.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("fedwarren_healthy", "As /health.", self._trouble() is None)
        jobs = GaugeMetricFamily("fedwarren_jobs", "In the ledger.", labels=["kind", "state"])
        with suppress(FedwarrenError):
            for kind, state, count in self._replica.ledger.jobs.counts():
                jobs.add_metric([kind, state], count)
        yield jobs

    def serve(self, monitor: Monitor) -> None:
        page = self._page

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                status, kind, body = page(self.path.partition("?")[0])
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Type", kind)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        try:
            self._server = ThreadingHTTPServer((monitor.host, monitor.port), Handler)
        except OSError as error:
            # Replicas share a config, and so its port. That is no reason not to work.
            message = f"Cannot listen on port {monitor.port}: {error}. Use --monitor-port."
            return logs.warn("monitor-off", message)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        port = self._server.server_port
        logs.note("monitor-on", f"/health and /metrics are on {monitor.host}:{port}.", port=port)

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def _page(self, path: str) -> tuple[HTTPStatus, str, bytes]:
        if path == "/metrics":
            return HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(self._registry)
        if path != "/health":
            return HTTPStatus.NOT_FOUND, "text/plain", b"Try /health or /metrics.\n"
        trouble = self._trouble()
        status = HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK
        return status, "text/plain", f"{trouble or 'ok'}\n".encode()
