"""Putting calls to one server, or to several in turn."""

import os
import socket
import ssl
import time
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, cast

import grpc

from sratlas_core.errors import (
    AccessError,
    DeadlineError,
    InputError,
    SratlasError,
    UnavailableError,
)
from sratlas_proto.addresses import TOKEN_VARIABLE, header, host_and_port, is_loopback
from sratlas_proto.calls import CALLS, SERVICE, Request
from sratlas_proto.decoding import decode
from sratlas_proto.encoding import LARGEST_PIECE, encode
from sratlas_proto.statuses import REFUSAL, REFUSALS, STATUS_CODES
from sratlas_proto.tables import TABLE

_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.enable_http_proxy", 0),  # or http_proxy would capture even loopback
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", LARGEST_PIECE),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.keepalive_time_ms", 10_000),  # so that a call leaves a server that has frozen
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("SingleThreadedUnaryStream", 1),
]
_ERRORS = {code: error for error, code in STATUS_CODES.items()}
_EVER = 1e7
"""Seconds. gRPC takes a far longer deadline for one that has passed."""
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.2
"""Seconds between the attempts at a call that a server refuses."""


class Remote:
    """The backend of `sratlas.connect`, which explains the arguments."""

    def __init__(
        self, address: str, timeout: float | None, wait: float,
        ca: str | PathLike[str] | None, token: str | None = None,
    ) -> None:  # fmt: skip
        self._address, self._timeout, self._wait = address, timeout, wait
        self._servers = [host_and_port(server) for server in address.split(",")]
        self._ca, self._token = Path(ca).absolute() if ca else None, token
        self._channels: dict[int, grpc.Channel] = {}

    def __str__(self) -> str:
        return self._address

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the token out, since pickled models get shared."""
        return Remote, (self._address, self._timeout, self._wait, self._ca)

    def call[Result](
        self, request: Request, kind: type[Result], timeout: float | None, table: str = ""
    ) -> Result:
        """Make one call. While the server is away or busy it is retried, which does no harm.

        gRPC's own retry policy cannot do this: it stops after five attempts, not after `wait`
        seconds, and it never repeats a request that outgrows its buffer.
        """
        call = CALLS[request.call]
        pieces, channel = list(encode(request, call.request_type)), self._channel()
        # One piece looks the same on the wire as a unary request, which needs no thread to send it.
        stub: Any = channel.stream_stream if pieces[1:] else channel.unary_stream
        method = stub(f"/{SERVICE.full_name}/{call.name}")
        token = self._token or os.environ.get(TOKEN_VARIABLE)
        metadata = [header(token.strip())] if token else []
        metadata += [(TABLE, table)] if table else []
        allowed = min(next(t for t in (timeout, self._timeout, _EVER) if t is not None), _EVER)
        deadline, give_up, pause = time.monotonic() + allowed, None, _FIRST_PAUSE
        while True:
            try:
                sent = iter(pieces) if pieces[1:] else pieces[0]
                reply = method(sent, timeout=deadline - time.monotonic(), metadata=metadata)
                return decode(reply, call.response_type, kind)
            except grpc.RpcError as error:
                code, details = error.code(), error.details() or ""
                trailers: dict[str, Any] = dict(cast(Any, error.trailing_metadata()) or ())
            if code == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise DeadlineError(f"{self._address} did not answer within {allowed:g} s")
            if code not in _PASSING:
                raise _ERRORS.get(code, SratlasError)(details)
            give_up = give_up or min(time.monotonic() + self._wait, deadline)
            refusal = REFUSALS.get(trailers.get(REFUSAL, ""))
            if not refusal:
                _wait_for_server(channel, give_up - time.monotonic())
            if time.monotonic() + 2 * pause >= give_up:
                raise refusal(details) if refusal else self._unreachable(details)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def folder(self, table: str = "") -> Path:
        raise InputError("an atlas behind a server has no folder here; use sratlas.open for that")

    def close(self) -> None:
        if channel := self._channels.pop(os.getpid(), None):
            channel.close()

    def _unreachable(self, details: str) -> SratlasError:
        """gRPC has one status for every failure to connect, and gives the cause only as text."""
        cause = details.rpartition("last error: ")[2][-300:]
        if any(word in cause.lower() for word in ("handshake", "certificate")):
            return AccessError(
                f"TLS with {self._address} failed ({cause}); the server's certificate must name "
                "that host, and be signed by the authority in SRATLAS_CA"
            )
        return UnavailableError(
            f"no sratlas server answers at {self._address} ({cause.rpartition(': ')[2]}); start "
            "one with: sratlas serve ATLAS, or set SRATLAS_CA if it uses TLS"
        )

    def _channel(self) -> grpc.Channel:
        """A channel does not survive a fork, so each process has its own."""
        if os.getpid() not in self._channels:
            self._channels[os.getpid()] = self._new_channel()
        return self._channels[os.getpid()]

    def _new_channel(self) -> grpc.Channel:
        ca = self._ca or os.environ.get("SRATLAS_CA")
        if not ca and all(is_loopback(host) for host, _ in self._servers):
            return grpc.insecure_channel(self._target(), _OPTIONS)
        try:
            if ca:  # gRPC would blame the server
                ssl.create_default_context(cafile=ca)
            credentials = grpc.ssl_channel_credentials(Path(ca).read_bytes() if ca else None)
        except OSError as error:
            raise InputError(f"cannot read a PEM certificate from {ca}: {error}") from None
        name = "grpc.default_authority", "{}:{}".format(*self._servers[0])
        return grpc.secure_channel(self._target(), credentials, [*_OPTIONS, name])

    def _target(self) -> str:
        """gRPC takes a list of servers only as numeric addresses."""
        if len(self._servers) == 1:
            return "dns:///{}:{}".format(*self._servers[0])
        if all(host.startswith("[") for host, _ in self._servers):
            return "ipv6:" + ",".join(f"{host}:{port}" for host, port in self._servers)
        try:
            return "ipv4:" + ",".join(f"{socket.gethostbyname(h)}:{p}" for h, p in self._servers)
        except (OSError, UnicodeError) as error:
            raise UnavailableError(
                f"cannot look up the hosts in {self._address}: {error}"
            ) from None


def _wait_for_server(channel: grpc.Channel, seconds: float) -> None:
    """Return when gRPC has a connection again, or after so many seconds.

    A health check does the waiting, since the call itself would wait until its own deadline.
    """
    if seconds > 0:
        with suppress(grpc.RpcError):
            check: Any = channel.unary_unary("/grpc.health.v1.Health/Check")
            check(b"", timeout=seconds, wait_for_ready=True)
