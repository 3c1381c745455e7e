"""The gRPC server."""

import ipaddress
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import Any

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from sratlas_core.errors import InputError, SratlasError, UnavailableError
from sratlas_core.threads import only_while
from sratlas_service import wire
from sratlas_service.calls import CALLS, Call
from sratlas_service.queries import Queries

_WORKERS = 32
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.max_receive_message_length", 2**26),  # the text of one tree cannot be split
]
_log = logging.getLogger("sratlas.server")


class Server:
    """Listens as soon as it is made, and answers once `warm` has returned."""

    def __init__(
        self, path: str | PathLike[str], listen: str, runs: str | PathLike[str] | None = None
    ) -> None:
        host = _loopback_host(listen)
        self.queries = Queries(path, runs)
        self._warm = threading.Event()
        self._health = health.HealthServicer()
        self._report(health_pb2.HealthCheckResponse.NOT_SERVING)
        self._grpc = grpc.server(ThreadPoolExecutor(_WORKERS), options=_OPTIONS)
        handlers = {call.name: self._handler(call) for call in CALLS}
        service = grpc.method_handlers_generic_handler(wire.SERVICE.full_name, handlers)
        self._grpc.add_generic_rpc_handlers([service])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._grpc)
        names = [wire.SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._grpc)
        try:
            self.address = f"{host}:{self._grpc.add_insecure_port(listen)}"
        except RuntimeError:
            raise UnavailableError(f"cannot listen on {listen}; is the port taken?") from None
        self._grpc.start()

    def warm(self) -> None:
        self.queries.warm()
        self._warm.set()
        self._report(health_pb2.HealthCheckResponse.SERVING)

    def stop(self, grace: float = 30.0) -> None:
        """Refuse new calls, and give those under way `grace` seconds to finish."""
        self._health.enter_graceful_shutdown()
        self._grpc.stop(grace).wait()

    def _report(self, status: Any) -> None:
        for service in ("", wire.SERVICE.full_name):
            self._health.set(service, status)

    def _handler(self, call: Call[Any, Any]) -> Any:
        request_type, response_type = wire.message_types(call.name)

        def handle(pieces: Iterator[Message], context: grpc.ServicerContext) -> Iterator[Message]:
            try:
                if not self._warm.is_set():
                    raise UnavailableError("the server is still warming up")
                request = wire.decode(pieces, request_type, call.request, bounded=True)
                with only_while(context.is_active):
                    result = self.queries.answer(call, request)
                yield from wire.encode(result, response_type)
            except SratlasError as error:
                code = next(filter(None, map(wire.STATUS_CODES.get, type(error).__mro__)))
                context.abort(code, str(error)[:600])  # a long text would change the code
            except grpc.RpcError:
                return  # the caller has gone
            except Exception:
                _log.exception("%s failed", call.name)
                context.abort(grpc.StatusCode.INTERNAL, "the server failed; its log has the cause")

        return grpc.stream_stream_rpc_method_handler(
            handle, request_type.FromString, response_type.SerializeToString
        )


def _loopback_host(listen: str) -> str:
    host, _, port = listen.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"the address must be HOST:PORT, such as 127.0.0.1:50051, not {listen!r}")
    try:
        loopback = ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        loopback = host == "localhost"
    if not loopback:
        raise InputError(
            f"{host} is not a loopback address, and the server has no access control; "
            "reach it from other machines through an SSH tunnel"
        )
    return host
