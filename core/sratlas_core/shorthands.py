"""Functions that are no row of the operator table, and that the parser writes out in rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sratlas_core.errors import InputError
from sratlas_core.operators import OPERATORS
from sratlas_core.trees import CONSTANT, Node, Symbol, Trees, operator

PIECEWISE, PIECE = "Piecewise", "(value, condition)"
"""The labels of SymPy's Piecewise and of the pairs that are its arguments."""


class _Tree(NamedTuple):
    symbol: Symbol
    children: Sequence[_Tree] = ()
    value: float = 1.0


Shorthand = Callable[[Sequence[_Tree]], _Tree]
"""Makes a tree from a function's arguments."""

# Each form is in prefix order over a and b, and uses an argument once, so trees stay small.
_FORMS = {
    ("heaviside", 1): "heaviside a 0.5",
    ("coth", 1): "inv tanh a",
    ("sech", 1): "inv cosh a",
    ("csch", 1): "inv sinh a",
    ("acot", 1): "atan inv a",
    ("asec", 1): "acos inv a",
    ("acsc", 1): "asin inv a",
    ("acoth", 1): "atanh inv a",
    ("asech", 1): "acosh inv a",
    ("acsch", 1): "asinh inv a",
    ("exp2", 1): "pow 2 a",
    ("exp10", 1): "pow 10 a",
    ("hypot", 2): "sqrt add square a square b",
    ("factorial", 1): "gamma add a 1",
}
_SYMPY_FORMS = _FORMS | {
    ("frac", 1): "mod a 1",
    ("arg", 1): "atan2 0 a",
    ("log", 2): "div log a log b",
}
_TRUTHS = "greater less greater_equal less_equal equal not_equal logical_and logical_or logical_not"
_PAIR = Symbol(CONSTANT.kind, PIECE)
_PAIRS_ONLY = f"{PIECEWISE} takes pairs, each written {PIECE}"


def shorthand(dialect: str, spelling: str, arity: int) -> Shorthand | None:
    """Return how to write out a function of so many arguments, if it is a shorthand."""
    if spelling == PIECEWISE:
        return _piecewise
    if spelling == PIECE:
        return partial(_Tree, _PAIR)
    if dialect == "heuristiclab" and spelling.lower() == "mean":
        return _mean
    if dialect == "sympy" and spelling == "^":
        return _caret
    form = (_SYMPY_FORMS if dialect == "sympy" else _FORMS).get((spelling.lower(), arity))
    return partial(_substituted, form.split()) if form else None


def written_out(trees: Trees, shorthands: Mapping[int, Shorthand]) -> Trees:
    """Replace the symbols at these indexes. A tree that misuses one is set aside."""
    found = np.flatnonzero(np.isin(trees.nodes, list(shorthands)))
    changed = np.unique(trees.offsets.searchsorted(found, "right") - 1)
    prefixes, errors = list[list[Node]](), {}
    for tree in changed.tolist():
        try:
            prefixes.append(_flattened(_nested(trees, tree, shorthands)))
        except InputError as error:
            errors[len(prefixes)] = str(error)
            prefixes.append([])
    order = np.arange(len(trees))
    order[changed] = len(trees) + np.arange(len(changed))
    return Trees.concatenate([trees, Trees.from_prefixes(prefixes).without(errors)])[order]


def _nested(trees: Trees, tree: int, shorthands: Mapping[int, Shorthand]) -> _Tree:
    indexes = trees.nodes[trees.offsets[tree] : trees.offsets[tree + 1]].tolist()
    stack: list[_Tree] = []
    for index, (symbol, value) in zip(indexes[::-1], trees.prefix(tree)[::-1], strict=True):
        children = tuple(stack.pop() for _ in range(symbol.arity))
        write = shorthands.get(index)
        stack.append(write(children) if write else _Tree(symbol, children, value))
    return stack[0]


def _flattened(root: _Tree) -> list[Node]:
    prefix, pending = [], [root]
    while pending:
        symbol, children, value = pending.pop()
        if symbol == _PAIR:
            raise InputError(_PAIRS_ONLY)
        prefix.append((symbol, value))
        pending += reversed(children)
    return prefix


def _call(name: str, *children: _Tree) -> _Tree:
    return _Tree(operator(name, len(children)), children)


def _number(value: float) -> _Tree:
    return _Tree(CONSTANT, (), value)


def _substituted(form: list[str], arguments: Sequence[_Tree]) -> _Tree:
    stack: list[_Tree] = []
    for word in reversed(form):
        if word in OPERATORS:
            stack.append(_call(word, *(stack.pop() for _ in range(OPERATORS[word].arity))))
        else:
            stack.append(arguments["ab".index(word)] if word.isalpha() else _number(float(word)))
    return stack[0]


def _piecewise(pieces: Sequence[_Tree]) -> _Tree:
    """Take the first piece whose condition holds. Where none does, SymPy gives NaN."""
    rest = _number(math.nan)
    for piece in reversed(pieces):
        if piece.symbol != _PAIR or len(piece.children) != 2:
            raise InputError(_PAIRS_ONLY)
        value, condition = piece.children
        rest = value if condition == _number(1.0) else _call("where", condition, value, rest)
    return rest


def _mean(terms: Sequence[_Tree]) -> _Tree:
    return _call("div", _call("add", *terms), _number(len(terms))) if terms[1:] else terms[0]


def _caret(operands: Sequence[_Tree]) -> _Tree:
    """SymPy prints an exclusive or of conditions as `^`, and reads it as a power elsewhere."""
    truths = all(o.symbol.operator and o.symbol.name in _TRUTHS.split() for o in operands)
    return _call("not_equal" if truths else "pow", *operands)
