"""One log line for each call, and Prometheus metrics. Neither holds anything that a caller sent."""

import logging
from collections.abc import Callable

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    start_http_server,
)

from sratlas_core.errors import InputError, UnavailableError
from sratlas_proto.addresses import host_and_port, is_loopback
from sratlas_service.serving.failure import Failure

log = logging.getLogger("sratlas.server")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 100, 300)


class Monitor:
    """A server's log and metrics. The two functions report its load."""

    def __init__(self, under_way: Callable[[], float], reserved: Callable[[], float]) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Gauge("sratlas_calls_under_way", "Calls being answered", registry=registry).set_function(
            under_way
        )
        Gauge(
            "sratlas_reserved_bytes", "Memory reserved by the calls under way", registry=registry
        ).set_function(reserved)
        self._calls = Counter(
            "sratlas_calls", "Calls that have ended", ["call", "status"], registry=registry
        )
        self._bytes = Counter(
            "sratlas_request_bytes", "Bytes received", ["call"], registry=registry
        )
        self._seconds = Histogram(
            "sratlas_call_seconds", "Time a call", ["call"], registry=registry, buckets=_SECONDS
        )
        self._atlas = Info("sratlas_atlas", "The atlas being served", registry=registry)
        self.address: str | None = None
        self.stop: Callable[[], None] = lambda: None

    def listen(self, address: str) -> None:
        host, port = host_and_port(address)
        if not is_loopback(host):
            raise InputError(
                f"metrics have no access control, and {host} is not a loopback address"
            )
        try:
            server, _ = start_http_server(port, host.strip("[]"), self._registry)
        except OSError:
            raise UnavailableError(f"cannot listen on {address}; is the port taken?") from None

        def stop() -> None:
            server.shutdown()
            server.server_close()

        self.address, self.stop = f"{host}:{server.server_port}", stop

    def serving(self, build_id: str) -> None:
        self._atlas.info({"build_id": build_id})
        log.info("serving build %s", build_id)

    def ended(self, call: str, status: str, seconds: float, size: int, peer: str) -> None:
        self._calls.labels(call, status).inc()
        self._bytes.labels(call).inc(size)
        self._seconds.labels(call).observe(seconds)
        log.info(
            "call=%s status=%s ms=%.1f bytes=%d peer=%s", call, status, 1e3 * seconds, size, peer
        )

    def failed(self, call: str, error: BaseException) -> None:
        """Log where it happened. The error's own text may quote the request."""
        log.error("%s failed with %s", call, Failure.of(error))
