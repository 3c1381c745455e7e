"""The server's life: listening, warming up, moving to a rebuilt atlas, and stopping."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import PathLike

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from sratlas_core import limits
from sratlas_core.errors import UnavailableError
from sratlas_core.parse import parse
from sratlas_proto.addresses import host_and_port
from sratlas_proto.calls import CALLS, SERVICE
from sratlas_proto.decoding import decode_request
from sratlas_proto.encoding import LARGEST_PIECE, encode
from sratlas_proto.population import Population
from sratlas_proto.tables import KEPT
from sratlas_service.answers import warm_worker
from sratlas_service.serving.access import Access
from sratlas_service.serving.admission import Admission
from sratlas_service.serving.memory import Budget, default_budget, gigabytes
from sratlas_service.serving.monitoring import log
from sratlas_service.serving.served import Served
from sratlas_service.serving.servicer import Servicer
from sratlas_service.serving.workers import Workers

_SPARE_THREADS = 16
"""For refusals and health checks."""
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.max_receive_message_length", LARGEST_PIECE),
    ("grpc.keepalive_time_ms", 60_000),  # so that a vanished caller's calls end
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
]


class Server:
    """A gRPC server for one atlas. It listens at once, and answers when `warm` has returned.

    Parameters
    ----------
    path : path
        The atlas's folder.
    listen : str
        HOST:PORT, where port 0 takes any free port. `address` then has the real one.
    runs : path, optional
        The folder of recorded runs. The default is beside the atlas.
    access : Access, optional
        The certificate and the token. An address beyond loopback needs both.
    metrics : str, optional
        A loopback HOST:PORT for Prometheus metrics.
    max_calls : int
        The number of calls that may be under way. More are refused.
    memory : int, optional
        The memory budget in bytes. The default is that of `memory.default_budget`.
    tables : int
        How many atlases of tables to keep in the folder of runs.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        listen: str,
        runs: str | PathLike[str] | None = None,
        access: Access | None = None,
        metrics: str | None = None,
        max_calls: int = limits.CALLS,
        memory: int | None = None,
        tables: int = KEPT,
    ) -> None:
        access = access or Access()
        access.check(listen)
        self._open = partial(Served, path, runs, tables)
        served = self._open()
        self.budget = Budget.of(default_budget() if memory is None else memory, served.largest_view)
        self.workers = Workers(self.budget.workers, warm_worker, self._report)
        self._grpc = grpc.server(ThreadPoolExecutor(max_calls + _SPARE_THREADS), options=_OPTIONS)
        self.address = f"{host_and_port(listen)[0]}:{self._bind(listen, access)}"
        admission = Admission(self.budget, max_calls)
        self._servicer = Servicer(access, self.address, served, admission, self.workers)
        self.monitor = self._servicer.monitor
        self._health, self._reporting = health.HealthServicer(), threading.Lock()
        self._report()
        self._grpc.add_generic_rpc_handlers([self._servicer.handlers()])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._grpc)
        if access.token is None:  # a reflection stream holds a thread, and asks for no token
            names = [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
            reflection.enable_server_reflection(names, self._grpc)
        if metrics:
            self.monitor.listen(metrics)
        self._grpc.start()

    def warm(self) -> None:
        """Load the kernels here and in the first worker, and start answering."""
        served = self._servicer.served
        self.workers.start(served.shared)
        log.info("loading the query kernels; the first start compiles them, which takes longer")
        served.queries.warm()
        _warm_decoding()
        log.info("waiting for a worker process to load the seeding kernels")
        self.workers.wait()
        log.info("the memory budget is %s", gigabytes(self.budget.total))
        self._serve(served)

    def reload(self) -> None:
        """Move to the atlas that is now at the path. If that raises, the old one stays."""
        served = self._open()
        self.workers.start(served.shared)
        self._serve(served)

    def stop(self, grace: float = 30.0) -> None:
        """Refuse new calls, and give those under way `grace` seconds to finish."""
        self._health.enter_graceful_shutdown()
        self._grpc.stop(grace).wait()
        self.workers.stop()
        self.monitor.stop()

    def _serve(self, served: Served) -> None:
        self._servicer.served, self._servicer.warm = served, True
        self.monitor.serving(served.shared.build_id)
        self._report()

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

    def _report(self) -> None:
        """Tell the health service whether every kind of call can be answered."""
        statuses = health_pb2.HealthCheckResponse
        with self._reporting:
            able = self._servicer.warm and self.workers.ready
            for service in ("", SERVICE.full_name):
                self._health.set(service, statuses.SERVING if able else statuses.NOT_SERVING)


def _warm_decoding() -> None:
    """Decode a request with trees, since a kernel checks those as they arrive."""
    call = CALLS["Duplicates"]
    request = call.request(population=Population(parse("x0")))
    decode_request(encode(request, call.request_type), call)
