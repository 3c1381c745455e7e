"""The errors a user can cause or meet. Each message names its cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class SratlasError(Exception):
    """Base of every error that sratlas raises on purpose."""


class InputError(SratlasError, ValueError):
    """The arguments or the data cannot be used."""


class ParseError(InputError):
    """A text is not an expression of its dialect."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position
        """Offset of the offending character, from 0."""


class LimitError(InputError):
    """The input is past a stated limit."""


class StoreError(SratlasError, OSError):
    """An atlas is missing, damaged, or in the way of a new one."""


class UnavailableError(SratlasError, ConnectionError):
    """The server cannot be reached, or cannot listen."""


class BusyError(UnavailableError):
    """The server has no room for another call."""


class AccessError(SratlasError, PermissionError):
    """The server refuses the token, or its certificate is not trusted."""


class DeadlineError(SratlasError, TimeoutError):
    """The call ran out of time or was cancelled."""


def unknown(what: str, name: object, choices: Iterable[str]) -> str:
    """Say that `name` is not among `choices`, and suggest the intended word."""
    known = list(choices)
    close = get_close_matches(str(name)[:80], known, n=1)
    listed = ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {listed}"
    return f"unknown {what} {str(name)[:80]!r}; {hint}"
