"""Reading the formulas that a user writes, with names for the constants that are to be fitted."""

import math
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import count

from sratlas.formulas.inputs import Inputs
from sratlas_core.dialects import DIALECTS
from sratlas_core.errors import InputError, ParseError, unknown
from sratlas_core.lexer import PLAIN_NAME, Lexer
from sratlas_core.limits import Limit
from sratlas_core.operators import OPERATORS
from sratlas_core.parse import parse
from sratlas_core.rewrite import rewrite
from sratlas_core.trees import Kind, Node, Trees
from sratlas_search.inference.parametric import Parametric, parameter

_CHARACTERS = Limit("characters in a formula", 20_000)
_NODES = Limit("nodes in a formula", 500)
_CONSTANTS = Limit("constants in a formula", 50)
_PRINTED = frozenset(DIALECTS["infix"].printed)


def plain_nodes(tree: Trees) -> list[Node]:
    """List a tree's nodes as its text has them: binary, and in the operators of infix."""
    written = rewrite(tree, _PRINTED)
    for cause in written.errors.values():
        raise InputError(cause)
    return written.prefix(0)


def read_with(text: str, variables: Sequence[str], constants: Mapping[str, float]) -> Parametric:
    """Read a formula whose constants' names and values are known."""
    _CHARACTERS.check(len(text))
    named = [parameter(*constant) for constant in constants.items()]
    tree = parse(text, variables=[*variables, *constants])
    _NODES.check(len(tree.nodes))
    for symbol in tree.find(lambda symbol: symbol.kind == Kind.OPAQUE).values():
        raise InputError(unknown("function", symbol.name, OPERATORS))
    return Parametric(
        tuple(
            named[s.column - len(variables)] if s.column >= len(variables) else (s, value)
            for s, value in plain_nodes(tree)
        )
    )


def read_formula(text: str, inputs: Inputs, start: Mapping[str, float]) -> Parametric:
    """Read a form or a guess. A name that is no column is a constant, NaN unless it has a start."""
    _CHARACTERS.check(len(text))
    try:
        names = _constants(text, inputs)
        _CONSTANTS.check(len(names))
        model = read_with(text, inputs.names, {n: float(start.get(n, math.nan)) for n in names})
    except ParseError as error:
        raise ParseError(f"cannot read {text[:200]!r}: {error}", error.position) from None
    if not model.columns:
        raise InputError(f"{text[:200]!r} uses none of the inputs: {', '.join(inputs.names[:20])}")
    return model


def with_names(nodes: Sequence[Node], fitted: Iterable[bool], taken: Sequence[str]) -> Parametric:
    """Call the `fitted` numbers c0, c1 and so on, avoiding the names that are `taken`."""
    names = (name for number in count() if (name := f"c{number}") not in taken)
    pairs = zip(nodes, fitted, strict=True)
    return Parametric(tuple(parameter(next(names), n[1]) if free else n for n, free in pairs))


def _constants(text: str, inputs: Inputs) -> list[str]:
    lexer = Lexer(DIALECTS["infix"], inputs.names)
    words = lexer.split([text], False).of(0)
    names = [
        word
        for word, following in zip(words, [*words[1:], ""], strict=True)
        if PLAIN_NAME.fullmatch(word) and lexer.bare_column(word) is None
        if word != "pi" and following != "=" and (word, following) not in (("e", "**"), ("e", "^"))
    ]
    for name in names:
        if name in inputs.levels:
            example = f"`{name}={inputs.levels[name][-1]}`"
            raise InputError(
                f"{name!r} is a category; use the indicator of a level, as in {example}"
            )
        if name in inputs.given:
            raise InputError(f"{name!r} in {text[:200]!r} is a column, but not an input")
        # A short name, such as t0 beside t, is more likely a constant than a slip.
        close = get_close_matches(name, inputs.names, 1, 0.8) if len(name) > 3 else []
        numbered = not inputs.named and name[0] == "x" and name[1:].isdecimal()
        if numbered or (close and not (name.startswith(close[0]) and not name.isalpha())):
            raise InputError(f"in {text[:200]!r}, {unknown('column', name, inputs.names)}")
    return list(dict.fromkeys(names))
