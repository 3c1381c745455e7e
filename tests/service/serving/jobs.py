"""Long calls that the tests of the workers run. A file tells a test how far one has come."""

import os
import signal
import socket
import time
from pathlib import Path

from sratlas_core.errors import InputError
from sratlas_core.threads import check_wanted


def nothing(index, request):
    pass


def pid(index, request):
    return os.getpid()


def stubborn(index, file, check=lambda: None):
    """Make `file`, with this process's id in it, and go on until it is removed."""
    Path(f"{file}.new").write_text(str(os.getpid()))
    Path(f"{file}.new").rename(file)
    while file.exists():
        check()
        time.sleep(0.01)
    return os.getpid()


def held(index, file):
    return stubborn(index, file, check_wanted)


def killed_in_mid_reply(index, request):
    send = socket.socket.sendall

    def send_half(self, data):
        if len(data) < 10**6:
            return send(self, data)
        send(self, data[: len(data) // 2])
        return os.kill(os.getpid(), signal.SIGKILL)

    socket.socket.sendall = send_half
    return bytes(10**6)


def links(index, request):
    return index.links.items


def refuse(index, text):
    raise InputError(text)


def fail(index, text):
    raise KeyError(text)
