"""Addresses and tokens, as clients and servers both read them."""

import ipaddress
import re

from sratlas_core.errors import InputError

TOKEN_VARIABLE = "SRATLAS_TOKEN"
_SHORTEST = 16


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.strip().rpartition(":")
    if not (host and port.isascii() and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"an address must be HOST:PORT, such as 127.0.0.1:50051, not {address!r}")
    return host, int(port)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def header(token: str) -> tuple[str, str]:
    """Return the metadata that carries a token."""
    if not (isinstance(token, str) and re.fullmatch(f"[ -~]{{{_SHORTEST},}}", token)):
        raise InputError(
            f"a token must be a text of at least {_SHORTEST} ASCII characters; "
            "make one with: openssl rand -hex 32"
        )
    return "authorization", f"Bearer {token}"
