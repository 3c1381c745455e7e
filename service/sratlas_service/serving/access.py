"""Tokens and certificates. Anything beyond loopback takes TLS and a token."""

import hmac
import ssl
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from sratlas_core.errors import AccessError, InputError
from sratlas_proto.addresses import TOKEN_VARIABLE, header, host_and_port, is_loopback


@dataclass(frozen=True)
class Access:
    """What a server asks of its callers."""

    certificate: Path | None = None
    key: Path | None = None
    token: str | None = field(default=None, repr=False)

    def check(self, listen: str) -> None:
        """Refuse settings that are unusable, or unsafe for a server at this address."""
        host, _ = host_and_port(listen)
        if self.token is not None:
            header(self.token)
        if bool(self.certificate) != bool(self.key):
            raise InputError("TLS takes both --tls-cert and --tls-key")
        if not (is_loopback(host) or (self.certificate and self.token)):
            raise InputError(
                f"{host} is not a loopback address, so it takes TLS and a token: "
                f"give --tls-cert, --tls-key, and --token-file or {TOKEN_VARIABLE}"
            )
        if self.certificate:
            try:  # gRPC would only say that it cannot listen
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                    self.certificate, self.key, ""
                )
            except OSError:
                raise InputError(
                    f"{self.certificate} and {self.key} are not a PEM certificate and its key, "
                    "with no password"
                ) from None

    def admit(self, metadata: Iterable[Any]) -> None:
        """Refuse a call that lacks the server's token, if it has one."""
        if self._header is not None:
            name, wanted = self._header
            given = next((value for key, value in metadata if key == name), "")
            if not hmac.compare_digest(given.encode(errors="replace"), wanted.encode()):
                fault = "wrong" if given else "missing"
                raise AccessError(f"the token is {fault}; give the server's in {TOKEN_VARIABLE}")

    @cached_property
    def _header(self) -> tuple[str, str] | None:
        return None if self.token is None else header(self.token)
