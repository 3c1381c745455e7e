"""The server's life: listening, warming up, moving to a rebuilt atlas, and stopping."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import PathLike
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from sratlas_core import limits
from sratlas_core.errors import UnavailableError
from sratlas_service import wire
from sratlas_service.queries import Queries
from sratlas_service.serving.access import Access, host_and_port
from sratlas_service.serving.seeders import Seeders
from sratlas_service.serving.servicer import Servicer

_SPARE_THREADS = 16
"""For refusals and health checks."""
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.max_receive_message_length", wire.LARGEST_PIECE),
    ("grpc.keepalive_time_ms", 60_000),  # so that a vanished caller's calls end
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
]


class Server:
    """Listens as soon as it is made, and answers once `warm` has returned."""

    def __init__(
        self,
        path: str | PathLike[str],
        listen: str,
        runs: str | PathLike[str] | None = None,
        access: Access | None = None,
        metrics: str | None = None,
        max_calls: int = limits.CALLS,
    ) -> None:
        access = access or Access()
        access.check(listen)
        self._seeders, self._servicer = Seeders(), Servicer(access, max_calls)
        self._open = partial(Queries, path, runs, self._seeders)
        self._queries = self._open()
        self.monitor = self._servicer.monitor
        self._health = health.HealthServicer()
        self._report(health_pb2.HealthCheckResponse.NOT_SERVING)
        self._grpc = grpc.server(ThreadPoolExecutor(max_calls + _SPARE_THREADS), options=_OPTIONS)
        self._grpc.add_generic_rpc_handlers([self._servicer.handlers()])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._grpc)
        if access.token is None:  # a reflection stream holds a thread, and asks for no token
            names = [wire.SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
            reflection.enable_server_reflection(names, self._grpc)
        self.address = f"{host_and_port(listen)[0]}:{self._bind(listen, access)}"
        if metrics:
            self.monitor.listen(metrics)
        self._grpc.start()

    def warm(self) -> None:
        """Load the kernels, and start answering."""
        self._queries.warm()
        self._serve()

    def reload(self) -> None:
        """Move to the atlas that is now at the path. If that raises, the old one stays."""
        self._queries = self._open()
        self._serve()

    def stop(self, grace: float = 30.0) -> None:
        """Refuse new calls, and give those under way `grace` seconds to finish."""
        self._health.enter_graceful_shutdown()
        self._grpc.stop(grace).wait()
        self._seeders.stop()
        self.monitor.stop()

    def _serve(self) -> None:
        self._servicer.queries = self._queries
        self.monitor.serving(self._queries.store.manifest.build_id)
        self._report(health_pb2.HealthCheckResponse.SERVING)

    def _bind(self, listen: str, access: Access) -> int:
        try:
            if not (access.certificate and access.key):
                return self._grpc.add_insecure_port(listen)
            pair = access.key.read_bytes(), access.certificate.read_bytes()
            return self._grpc.add_secure_port(listen, grpc.ssl_server_credentials([pair]))
        except RuntimeError:
            raise UnavailableError(
                f"cannot listen on {listen}: the port is taken, or the host is not this machine"
            ) from None

    def _report(self, status: Any) -> None:
        for service in ("", wire.SERVICE.full_name):
            self._health.set(service, status)
