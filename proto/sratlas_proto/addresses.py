"""Addresses and tokens, as clients and servers both read them."""

import ipaddress
import re

from sratlas_core.errors import InputError

TOKEN_VARIABLE = "SRATLAS_TOKEN"
_SHORTEST = 16
"""The fewest characters in a token, so that it cannot be guessed."""
_ADDRESS = re.compile(r"(?P<host>[^/]+):(?P<port>[0-9]+)")


def is_address(text: str) -> bool:
    """Return whether a text has the form HOST:PORT, and so may be a server rather than a path."""
    return bool(_ADDRESS.fullmatch(text.strip()))


def host_and_port(address: str) -> tuple[str, int]:
    """Split HOST:PORT, or raise `InputError`."""
    found = _ADDRESS.fullmatch(address.strip())
    if not found or float(found["port"]) >= 2**16:
        raise InputError(f"an address must be HOST:PORT, such as 127.0.0.1:50051, not {address!r}")
    return found["host"], int(found["port"])


def is_loopback(host: str) -> bool:
    """Return whether a host is this machine, by its loopback address or as localhost."""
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
