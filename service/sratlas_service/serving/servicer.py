"""One call, from its first piece to its last."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import grpc

from sratlas_core import limits
from sratlas_core.errors import DeadlineError, LimitError, SratlasError, UnavailableError
from sratlas_core.threads import only_while
from sratlas_service import wire
from sratlas_service.calls import CALLS, SEED_POPULATION, Call
from sratlas_service.queries import Queries
from sratlas_service.serving.access import Access
from sratlas_service.serving.admission import Allowance
from sratlas_service.serving.monitoring import Monitor


class Servicer:
    def __init__(self, access: Access, max_calls: int) -> None:
        self.queries: Queries | None = None
        """Each call keeps the one that it started with."""
        self._access = access
        self._calls = Allowance("calls", max_calls)
        self._seedings = Allowance("seeding calls", max(1, max_calls // 2))
        self._bytes = Allowance("bytes of requests", 2 * limits.REQUEST_BYTES.most)
        self.monitor = Monitor(lambda: self._calls.used)

    def handlers(self) -> Any:
        handlers = {call.name: self._handler(call) for call in CALLS}
        return grpc.method_handlers_generic_handler(wire.SERVICE.full_name, handlers)

    def _handler(self, call: Call[Any, Any]) -> Any:
        def handle(pieces: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            start, peer, sizes = time.perf_counter(), context.peer(), [0]
            code, details = grpc.StatusCode.CANCELLED, ""
            try:
                self._access.admit(context.invocation_metadata())
                yield from self._answer(call, pieces, context, sizes)
                code = grpc.StatusCode.OK
            except grpc.RpcError, DeadlineError:
                pass  # the caller has gone
            except SratlasError as error:
                code, details = wire.status_of(error), str(error)
            except MemoryError:
                code, details = (
                    wire.status_of(LimitError()),
                    "the server has too little memory for it",
                )
            except Exception as error:
                self.monitor.failed(call.name, error)
                code, details = grpc.StatusCode.INTERNAL, "the server failed; its log has the cause"
            finally:
                if code == grpc.StatusCode.CANCELLED and context.time_remaining() < 0.05:
                    code = grpc.StatusCode.DEADLINE_EXCEEDED
                self.monitor.ended(
                    call.name, code.name, time.perf_counter() - start, sizes[0], peer
                )
            if code != grpc.StatusCode.OK:
                context.abort(code, details[:600])  # a long text would change the code

        return grpc.stream_stream_rpc_method_handler(handle)

    def _answer(
        self, call: Call[Any, Any], pieces: Iterator[bytes], context: grpc.ServicerContext,
        sizes: list[int],
    ) -> Iterator[bytes]:  # fmt: skip
        """`sizes[0]` counts the request's bytes."""
        if (queries := self.queries) is None:
            raise UnavailableError("the server is still warming up")
        request_type, response_type = wire.message_types(call.name)
        with ExitStack() as stack:
            stack.enter_context(self._calls.held())
            stack.enter_context(self._seedings.held(call is SEED_POPULATION))
            take = stack.enter_context(self._bytes.held(0))

            def counted() -> Iterator[bytes]:
                for piece in pieces:
                    sizes[0] += len(piece)
                    limits.REQUEST_BYTES.check(sizes[0])
                    take(len(piece))
                    yield piece

            request = wire.decode(counted(), request_type, call.request, bounded=True)
            with only_while(context.is_active):
                result = queries.answer(call, request)
            yield from wire.encode(result, response_type)
