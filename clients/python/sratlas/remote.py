"""Putting calls to a server."""

import os
import socket
import time
from typing import Any

import grpc

from sratlas_core.errors import DeadlineError, SratlasError, UnavailableError
from sratlas_service import wire
from sratlas_service.calls import Call, Request, Result

_OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # or http_proxy would capture even loopback
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", 2**26),
    ("grpc.lb_policy_name", "round_robin"),
    ("SingleThreadedUnaryStream", 1),
]
_ERRORS = {code: error for error, code in wire.STATUS_CODES.items()}
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class Remote:
    def __init__(self, address: str, timeout: float, wait: float) -> None:
        self._address, self._timeout, self._wait = address, timeout, wait
        self._channels: dict[int, grpc.Channel] = {}

    def __str__(self) -> str:
        return self._address

    def __reduce__(self) -> tuple[Any, ...]:
        return Remote, (self._address, self._timeout, self._wait)

    def call(self, call: Call[Request, Result], request: Request, timeout: float | None) -> Result:
        """Make one call. While the server is away it is retried, since queries change nothing."""
        request_type, response_type = wire.message_types(call.name)
        pieces, channel = list(wire.encode(request, request_type)), self._channel()
        # One piece looks the same on the wire as a unary request, which needs no thread to send it.
        method: Any = (channel.stream_stream if pieces[1:] else channel.unary_stream)(
            f"/{wire.SERVICE.full_name}/{call.name}",
            request_type.SerializeToString,
            response_type.FromString,
        )
        allowed = self._timeout if timeout is None else timeout
        deadline, give_up = time.monotonic() + allowed, None
        while True:
            try:
                sent = iter(pieces) if pieces[1:] else pieces[0]
                reply = method(sent, timeout=deadline - time.monotonic())
                return wire.decode(reply, response_type, call.result, bounded=False)
            except grpc.RpcError as error:
                code, details = error.code(), error.details()
            if code == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise DeadlineError(f"{self._address} did not answer within {allowed:g} s")
            if code not in _PASSING:
                raise _ERRORS.get(code, SratlasError)(details)
            give_up = give_up or min(time.monotonic() + self._wait, deadline)
            if time.monotonic() + 0.1 >= give_up:
                cause = (details or "").rpartition(": ")[2]
                raise UnavailableError(
                    f"no sratlas server answers at {self._address} ({cause}); "
                    "start one with: sratlas serve ATLAS"
                )
            time.sleep(0.05)

    def close(self) -> None:
        if channel := self._channels.pop(os.getpid(), None):
            channel.close()

    def _channel(self) -> grpc.Channel:
        """A channel does not survive a fork, so each process has its own."""
        if os.getpid() not in self._channels:
            self._channels[os.getpid()] = grpc.insecure_channel(_target(self._address), _OPTIONS)
        return self._channels[os.getpid()]


def _target(address: str) -> str:
    """gRPC takes a list of servers only as numeric addresses."""
    if "," not in address:
        return address
    servers = [server.strip().rpartition(":") for server in address.split(",")]
    if all(host.startswith("[") for host, _, _ in servers):
        return "ipv6:" + ",".join(map("".join, servers))
    try:
        return "ipv4:" + ",".join(
            f"{socket.gethostbyname(host)}:{port}" for host, _, port in servers
        )
    except (OSError, UnicodeError) as error:
        raise UnavailableError(f"cannot look up the hosts in {address}: {error}") from None
