"""A worker process, which answers one long call at a time. `workers` starts and feeds it.

Its argument is the descriptor of its link. On its standard input, the server writes the number of
a call that is no longer wanted. When that input ends, the server has gone and the worker exits.
"""

import os
import socket
import sys
import threading
from contextlib import suppress
from typing import Any

from sratlas_core.errors import SratlasError
from sratlas_core.threads import only_while
from sratlas_search.index import Index
from sratlas_service.serving.failure import Failure
from sratlas_service.serving.link import NUMBER, Link
from sratlas_service.serving.memory import give_back
from sratlas_service.serving.sharing import open_shared


class _Worker:
    def __init__(self, link: Link) -> None:
        self._link, self._cancelled = link, 0

    def serve(self) -> None:
        """For each call: take its atlas if that is new, say so, take the request, and reply."""
        threading.Thread(target=self._watch, daemon=True).start()
        while True:
            description, descriptors = self._link.receive()
            if description:
                index = open_shared(description, descriptors)
            self._link.send(None)
            reply = self._answer(index)
            give_back()
            self._link.send(reply)
            del reply

    def _answer(self, index: Index) -> Any:
        """Return the result, or the error to raise in the server."""
        (number, function, request), _ = self._link.receive()
        try:
            with only_while(lambda: self._cancelled != number):
                return function(index, request)
        except (SratlasError, MemoryError) as error:
            return error.with_traceback(None)
        except Exception as error:
            return Failure.of(error)

    def _watch(self) -> None:
        while number := os.read(0, NUMBER.size):
            [self._cancelled] = NUMBER.unpack(number)
        os._exit(0)


if __name__ == "__main__":
    with suppress(ConnectionError):
        _Worker(Link(socket.socket(fileno=int(sys.argv[1])))).serve()
