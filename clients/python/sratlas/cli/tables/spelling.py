"""The ways in which one cell can spell a number."""

import re
from typing import TypeGuard

type Cell = str | float
"""A text without surrounding spaces, or a number that the file stores as one. Empty is ""."""

COMMENT_SIGN = re.compile(r"^#++ *+(?!of |$|[,;\t|])")
"""The # before a header. It is part of the first name if it stands alone or means "number of"."""

_PLAIN = str.maketrans("−–－＋．，dD’\u00a0\u2009\u202f", "---+.,ee'   ")
_TRUTHS = {"true": 1.0, "false": 0.0}
_MISSING = re.compile(r"|[-?.]|na|n/a|n\.a\.|[-+]?(nan|inf|infinity)|null|none|missing", re.I)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?]|#+)")


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups of two digits before the last group are the Indian form, as in 12,34,567.
    grouped = rf"(?!0)\d{{1,3}}(?P<mark>[{thousands} '_])(?:\d{{2,3}}(?P=mark))*\d{{3}}"
    return re.compile(
        rf"[-+]?(?:(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
        rf"|{grouped}(?:[{decimal}]\d+)?)"
    )


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
OTHER_MARK = {".": ",", ",": "."}


def number(cell: Cell, decimal: str) -> float | None:
    """Read a cell whose decimal mark is `decimal`. Return None if it is not a number then."""
    if isinstance(cell, float):
        return cell
    match = _NUMBER[decimal].fullmatch(cell) or _NUMBER[decimal].fullmatch(cell.translate(_PLAIN))
    if not match:
        return _TRUTHS.get(cell.lower())
    digits = match[0].replace(match["mark"], "") if match["mark"] else match[0]
    return float(digits.replace(",", "."))


def is_number(cell: Cell) -> bool:
    """Tell whether a cell is a number with either decimal mark."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def is_missing(cell: Cell) -> bool:
    """Tell whether a cell is empty, or says that there is no value, as NA and #DIV/0! do."""
    return isinstance(cell, str) and bool(
        _MISSING.fullmatch(cell) or _SPREADSHEET_ERROR.fullmatch(cell)
    )


def is_word(cell: Cell) -> bool:
    """Tell whether a cell is text that is neither a number nor the mark of a missing one."""
    return not is_number(cell) and not is_missing(cell)


def may_be_label(cell: Cell) -> TypeGuard[str]:
    """Tell quickly whether a cell is text that does not start like a number."""
    return isinstance(cell, str) and not cell.lstrip("-+.")[:1].isdigit()


def is_comment(line: Cell) -> bool:
    """Tell whether a line or its first cell starts with a # that is no spreadsheet's error."""
    if not isinstance(line, str) or not line.startswith("#"):
        return False
    error = _SPREADSHEET_ERROR.match(line)
    return not error or error[0].startswith("##")


def text_of(cell: Cell) -> str:
    """Write a cell as a spreadsheet would show it."""
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def quoted(cell: Cell) -> str:
    """Quote the start of a cell for a message."""
    return repr(text_of(cell)[:60])
