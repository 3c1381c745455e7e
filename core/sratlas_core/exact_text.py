"""Printing many trees quickly, as infix that reads back as the same trees.

`printer.to_text` writes an operator such as gplearn's protected division with those of NumPy, which
repeats its arguments. Here such an operator is called by its name in the operator table. Otherwise
the two print the same texts.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, I32, I64, U8, Ragged
from sratlas_core.dialects import DIALECTS
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.lexer import BINDING
from sratlas_core.printer import Printer
from sratlas_core.shunting import ATOM, POWER, SUM, UNARY
from sratlas_core.trees import Kind, Symbol, Trees

_BINDING, _FIRST, _LATER, _SHORTENS = range(4)
"""A symbol's rules: how tightly it binds, how tightly its first and its later arguments must bind
to need no brackets, and which whole numbers among them lose their fraction."""
_NONE, _NUMERATOR, _EXPONENT = range(3)
_OPEN, _CLOSE, _MINUS, _POINT, _ZERO, _ONE = b"()-.01"

type _Spelling = tuple[tuple[str, str, str], tuple[int, int, int, int]]
"""What stands before, between and after a symbol's arguments, and its rules."""


def exact_texts(trees: Trees, variables: Sequence[str] | None = None) -> Ragged:
    """Return each tree's text as UTF-8. An empty tree has an empty text.

    The trees must come from `as_binary`. If `variables` are given, they name every column used.
    """
    printer = _printer(None if variables is None else tuple(variables))
    spellings = [_spelling(printer, symbol) for symbol in trees.symbols]
    valued = np.array([symbol.kind == Kind.CONSTANT for symbol in trees.symbols], bool)
    constants = np.flatnonzero(valued[trees.nodes])
    # Their bits tell -0.0 from 0.0.
    bits, which = np.unique(trees.values[constants].view(np.int64), return_inverse=True)
    words = Ragged.from_strings([piece for around, _ in spellings for piece in around])
    numbers = _numbers(bits.view(np.float64), printer)
    bounds = np.append(words.offsets, words.offsets[-1] + numbers.offsets[1:])
    pieces = Ragged(np.append(words.items, numbers.items), bounds)
    heads = 3 * trees.nodes
    heads[constants] = 3 * len(spellings) + which
    rules = np.array([rule for _, rule in spellings], np.int32).reshape(-1, 4)
    arrays = trees.nodes, heads, trees.offsets, trees.arities, rules, pieces.items, pieces.offsets
    offsets = np.zeros(len(trees) + 1, np.int64)
    _print(*arrays, np.empty(0, np.uint8), offsets)
    limits.CHARACTERS.check(int(offsets[-1]))
    texts = Ragged(np.empty(offsets[-1], np.uint8), offsets)
    _print(*arrays, texts.items, offsets)
    if printer.lexer.odd_names:
        return Ragged.from_strings(printer.spaced(decoded(texts)))
    return texts


def decoded(texts: Ragged) -> list[str]:
    """Decode texts, which hold line breaks if the names in them do."""
    data, ends = texts.items.tobytes(), texts.offsets.tolist()
    return [data[start:end].decode() for start, end in pairwise(ends)]


def _numbers(values: F64, printer: Printer) -> Ragged:
    """Spell numbers as Python does. Joining them first saves encoding each one."""
    texts = list(map(repr, values.tolist()))
    for at in np.flatnonzero(~np.isfinite(values)).tolist():
        texts[at] = printer.not_finite(float(values[at]))
    joined = np.frombuffer(";".join([*texts, ""]).encode(), np.uint8)
    ends = np.flatnonzero(joined == ord(";"))
    return Ragged(np.delete(joined, ends), np.append(0, ends - np.arange(len(ends))))


@lru_cache(maxsize=16)
def _printer(names: tuple[str, ...] | None) -> Printer:
    return Printer(DIALECTS["infix"], None if names is None else list(names))


@lru_cache(maxsize=4096)
def _spelling(printer: Printer, symbol: Symbol) -> _Spelling:
    if symbol.kind == Kind.CONSTANT:
        word = ""
    elif symbol.kind == Kind.VARIABLE:
        word = printer.column(symbol.column)
    elif symbol.operator:
        word = printer.dialect.printed.get(symbol.name, symbol.name)
    else:
        word = printer.opaque(symbol)
    if not symbol.arity:
        return (word, "", ""), (ATOM, 0, 0, _NONE)
    if word not in BINDING:
        return (f"{word}(", ", ", ")"), (ATOM, 0, 0, _NONE)
    if symbol.arity == 1:
        return ("-", "", ""), (UNARY, POWER, 0, _NONE)
    if (binding := BINDING[word]) == POWER:
        return ("", word, ""), (POWER, POWER + 1, UNARY, _EXPONENT)
    rules = binding, binding, binding + 1, _NUMERATOR if word == "/" else _NONE
    return ("", f" {word} " if binding == SUM else word, ""), rules


@inner_kernel
def _put(pieces: U8, start: int, stop: int, text: U8, size: int) -> int:
    """Copy some bytes to the end of the text, if it has room, and return its new size."""
    if len(text):
        for at in range(start, stop):
            text[size + at - start] = pieces[at]
    return size + stop - start


@inner_kernel
def _put_byte(byte: int, text: U8, size: int) -> int:
    if len(text):
        text[size] = byte
    return size + 1


@kernel
def _print(
    nodes: I32, heads: I32, offsets: I64, arities: I32, rules: I32, pieces: U8, bounds: I64,
    text: U8, ends: I64,
) -> None:  # fmt: skip
    """Fill `ends`, and `text` unless it is empty. `heads` gives the piece that begins each node.

    Symbol s has the pieces 3s, 3s + 1 and 3s + 2, and the numbers come after those of all symbols.
    """
    deepest = 1
    for tree in range(len(offsets) - 1):
        deepest = max(deepest, offsets[tree + 1] - offsets[tree])
    symbols, printed = np.empty(deepest, np.int32), np.empty(deepest, np.int32)
    bracketed, size = np.empty(deepest, np.bool_), 0
    for tree in range(len(offsets) - 1):
        top = -1
        for at in range(offsets[tree], offsets[tree + 1]):
            symbol, start, stop = nodes[at], bounds[heads[at]], bounds[heads[at] + 1]
            number, binding = heads[at] >= 3 * len(arities), rules[symbol, _BINDING]
            if number and pieces[start] == _MINUS:
                binding = UNARY
            brackets = False
            if top >= 0:
                parent, later = symbols[top], printed[top] > 0
                if later:
                    size = _put(pieces, bounds[3 * parent + 1], bounds[3 * parent + 2], text, size)
                brackets = binding < rules[parent, _LATER if later else _FIRST]
                if number:
                    brackets |= rules[parent, _BINDING] == UNARY  # or the minus would join it
                    if pieces[stop - 2] == _POINT and pieces[stop - 1] == _ZERO:
                        one = stop - start == 3 and pieces[start] == _ONE
                        wanted = _EXPONENT if later else _NUMERATOR if one else -1
                        stop -= 2 * (rules[parent, _SHORTENS] == wanted)
                printed[top] += 1
            if brackets:
                size = _put_byte(_OPEN, text, size)
            size = _put(pieces, start, stop, text, size)
            top += 1
            symbols[top], printed[top], bracketed[top] = symbol, 0, brackets
            while top >= 0 and printed[top] == arities[symbols[top]]:
                closing = 3 * symbols[top] + 2
                size = _put(pieces, bounds[closing], bounds[closing + 1], text, size)
                if bracketed[top]:
                    size = _put_byte(_CLOSE, text, size)
                top -= 1
        ends[tree + 1] = size
