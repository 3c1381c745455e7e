"""Asking the operating system whether a loopback caller is the user who runs the server."""

import os
import socket
import struct
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import unquote

import psutil

from sratlas_proto.addresses import host_and_port

type _End = tuple[IPv4Address | IPv6Address, int]
"""One end of a TCP connection: an address and a port."""

# The numbers and layouts are those of Linux's manual page sock_diag(7), and of linux/inet_diag.h.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _TCP_ESTABLISHED = 4, 20, 1, 1
_HEADER = struct.Struct("=IHHII")
_REQUEST, _SOCKET_ID = struct.Struct("=BBxxI"), struct.Struct("!HH16s16sI8s")
_REPLY = struct.Struct("=xBxx48x12xI")
_NO_COOKIE = b"\xff" * 8


class Owner:
    """Recognises the connections that this process's user has made to a loopback HOST:PORT."""

    def __init__(self, address: str) -> None:
        host, port = host_and_port(address)
        hosts = ["127.0.0.1", "::1"] if host.lower() == "localhost" else [host.strip("[]")]
        self._ends = [_end(host, port) for host in hosts]
        self._latest = os.getpid()
        """The process that called last, which is the likeliest to call next."""

    def is_peer(self, peer: str) -> bool:
        """Return whether the owner is at the other end of a connection. In doubt, return False.

        `peer` is as gRPC writes it, such as "ipv4:127.0.0.1:40312".
        """
        try:
            caller = _end(*host_and_port(unquote(peer).partition(":")[2]))
            [server] = (end for end in self._ends if end[0].version == caller[0].version)
        except ValueError:
            return False
        try:
            return _user_of(caller, server) == os.geteuid()
        except OSError:
            return self._held_by_owner(caller, server)

    def _held_by_owner(self, caller: _End, server: _End) -> bool:
        """Look for the connection among the owner's processes, which is slower but portable."""
        for pid in (self._latest, *reversed(psutil.pids())):
            with suppress(psutil.Error):
                if (process := psutil.Process(pid)).uids().effective != os.geteuid():
                    continue
                for held in process.net_connections("tcp"):
                    if held.raddr and (_end(*held.laddr), _end(*held.raddr)) == (caller, server):
                        self._latest = pid
                        return True
        return False


def _end(host: str = "", port: int = 0) -> _End:
    address = ip_address(host.strip("[]"))
    return getattr(address, "ipv4_mapped", None) or address, port


def _user_of(caller: _End, server: _End) -> int | None:
    """Ask Linux who owns the caller's socket, or raise OSError if it cannot say.

    This takes about 0.1 ms, where reading /proc/net/tcp takes over 10 ms on a large machine.
    """
    if sys.platform != "linux":
        raise OSError("only Linux has sock_diag")
    family = socket.AF_INET if caller[0].version == 4 else socket.AF_INET6
    body = _REQUEST.pack(family, socket.IPPROTO_TCP, 1 << _TCP_ESTABLISHED)
    body += _SOCKET_ID.pack(caller[1], server[1], caller[0].packed, server[0].packed, 0, _NO_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(body), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + body)
        reply = kernel.recv(4096, socket.MSG_DONTWAIT)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("the kernel does not describe the socket")
    state, user = _REPLY.unpack_from(reply, _HEADER.size)
    return user if state == _TCP_ESTABLISHED else None  # a closed socket passes for root's
