"""One call, from its first piece to its last."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import grpc

from sratlas_core import limits
from sratlas_core.errors import (
    AccessError,
    DeadlineError,
    LimitError,
    SratlasError,
    UnavailableError,
)
from sratlas_core.threads import only_while
from sratlas_proto.calls import CALLS, SERVICE, Call
from sratlas_proto.decoding import decode_request
from sratlas_proto.encoding import encode
from sratlas_proto.statuses import refusal_of, status_of
from sratlas_proto.tables import TABLE
from sratlas_service.answers import ANSWERS
from sratlas_service.serving.access import Access
from sratlas_service.serving.admission import Admission, Ticket
from sratlas_service.serving.monitoring import Monitor
from sratlas_service.serving.owner import Owner
from sratlas_service.serving.served import Served
from sratlas_service.serving.workers import Workers


@dataclass
class _Incoming:
    """The pieces of a request, counted as they are read."""

    pieces: Iterator[bytes]
    size: int = 0

    def __iter__(self) -> Iterator[bytes]:
        for piece in self.pieces:
            self.size += len(piece)
            limits.REQUEST_BYTES.check(self.size)
            yield piece


class Servicer:
    """Takes each call through access, admission and its answer, to a status and a log line."""

    def __init__(
        self, access: Access, address: str, served: Served, admission: Admission, workers: Workers
    ) -> None:
        self.served = served
        self.warm = False
        self._access, self._admission, self._workers = access, admission, workers
        self._owner = Owner(address) if access.token is None else None
        self.monitor = Monitor(lambda: admission.calls.used, lambda: admission.reserved)

    def handlers(self) -> Any:
        handlers = {name: self._handler(call) for name, call in CALLS.items()}
        return grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)

    def _handler(self, call: Call) -> Any:
        def handle(pieces: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            start, peer, incoming = time.perf_counter(), context.peer(), _Incoming(pieces)
            code, details = grpc.StatusCode.CANCELLED, ""
            try:
                self._access.admit(context.invocation_metadata())
                if not self.warm:
                    raise UnavailableError("the server is still warming up")
                with self._admission.ticket() as ticket:
                    yield from self._reply(call, incoming, context, ticket)
                code = grpc.StatusCode.OK
            except grpc.RpcError, DeadlineError:
                pass  # the caller has gone
            except SratlasError as error:
                code, details = status_of(error), str(error)
                if isinstance(error, UnavailableError):
                    context.set_trailing_metadata((refusal_of(error),))
            except MemoryError:
                code = status_of(LimitError())
                details = "the server has too little memory for it"
            except Exception as error:
                self.monitor.failed(call.name, error)
                code, details = grpc.StatusCode.INTERNAL, "the server failed; its log has the cause"
            finally:
                if code == grpc.StatusCode.CANCELLED and context.time_remaining() < 0.05:
                    code = grpc.StatusCode.DEADLINE_EXCEEDED
                seconds = time.perf_counter() - start
                self.monitor.ended(call.name, code.name, seconds, incoming.size, peer)
            if code != grpc.StatusCode.OK:
                context.abort(code, details[:600])  # a long text would change the code

        return grpc.stream_stream_rpc_method_handler(handle)

    def _reply(
        self, call: Call, incoming: _Incoming, context: grpc.ServicerContext,
        ticket: Ticket,
    ) -> Iterator[bytes]:  # fmt: skip
        served = self.served
        if key := next((text for name, text in context.invocation_metadata() if name == TABLE), ""):
            served = served.on_table(str(key))
        with only_while(context.is_active):
            request = decode_request(incoming, call, ticket.receive)
            if ANSWERS[call.name].touches_runs(request):
                self._check_owner(context)
            result = served.answer(request, ticket, self._admission.budget, self._workers)
        return encode(result, call.response_type)

    def _check_owner(self, context: grpc.ServicerContext) -> None:
        """The call must outlast the check, or its port might belong to a newer connection."""
        if self._owner and not (self._owner.is_peer(context.peer()) and context.is_active()):
            raise AccessError(
                "the runs on this server are private to the user who started it; to share them, "
                "that user can give the server a token, with --token-file"
            )
