"""Printing trees in a dialect, with constants that round-trip."""

import keyword
import math
from collections.abc import Sequence

from sratlas_core.dialects import Dialect, dialect_named
from sratlas_core.errors import InputError
from sratlas_core.latex import LATEX_OPERATORS, latex
from sratlas_core.lexer import BINDING, column_numbers, is_number
from sratlas_core.rewrite import rewrite
from sratlas_core.shunting import ATOM, POWER, SUM, UNARY
from sratlas_core.trees import Kind, Symbol, Trees, fold

_Text = tuple[str, int]
"""A printed subtree, and how tightly its outermost operator binds."""


def to_text(
    trees: Trees, dialect: str = "infix", variables: Sequence[str] | None = None
) -> list[str]:
    """Print each tree in a dialect, or as "latex". `variables` are the columns' names.

    An operator that the dialect lacks is written with those it has, or raises `InputError`.
    """
    trees = trees.checked()
    names = None if variables is None else list(column_numbers(variables))
    if names is not None:
        unnamed = trees.find(lambda s: s.kind == Kind.VARIABLE and s.column >= len(names))
        for tree, symbol in unnamed.items():
            raise InputError(f"expression {tree} uses column {symbol.column}, which has no name")
    if dialect == "latex":
        written = _printable(rewrite(trees, LATEX_OPERATORS), dialect)
        return [latex(written.prefix(tree), names) for tree in range(len(trees))]
    target = dialect_named(dialect)
    written = _printable(rewrite(trees, frozenset(target.printed), target.weighted), dialect)
    printer = _Printer(target, names)
    return [fold(written.prefix(tree), printer.visit)[0] for tree in range(len(trees))]


def _printable(trees: Trees, dialect: str) -> Trees:
    for tree, cause in trees.errors.items():
        raise InputError(f"expression {tree} cannot be printed as {dialect}: {cause}")
    return trees


class _Printer:
    def __init__(self, dialect: Dialect, names: list[str] | None) -> None:
        self.dialect = dialect
        self.names = names

    def visit(self, symbol: Symbol, value: float, children: list[_Text]) -> _Text:
        if symbol.kind == Kind.CONSTANT:
            return self.number(value)
        if symbol.kind == Kind.VARIABLE:
            return self.variable(symbol.column, value), ATOM
        if not children:
            return self.name(symbol.name), ATOM
        spelling = self.dialect.printed[symbol.name] if symbol.operator else symbol.name
        if symbol.operator is None or spelling not in BINDING:
            return f"{spelling}({', '.join(text for text, _ in children)})", ATOM
        if self.dialect.style == "bracketed":
            return f"({f' {spelling} '.join(text for text, _ in children)})", ATOM
        return self.minimal(spelling, children)

    def minimal(self, sign: str, children: list[_Text]) -> _Text:
        """Bracket what Python needs to read back the same tree."""
        if len(children) == 1:
            literal = children[0][0].replace(".", "").isdigit()
            return "-" + _bound(children[0], ATOM + 1 if literal else POWER), UNARY
        binding = BINDING[sign]
        left = _bound(children[0], binding + (binding == POWER))
        right = _bound(children[1], UNARY if binding == POWER else binding + 1)
        if sign == "/" and left == "1.0":
            left = self.whole(left)
        elif binding == POWER:
            right = self.whole(right)
        return (f"{left} {sign} {right}" if binding == SUM else left + sign + right), binding

    def whole(self, text: str) -> str:
        """Drop the fraction of a whole number."""
        short = text.removesuffix(".0")
        return short if short.lstrip("-").isdigit() else text

    def number(self, value: float) -> _Text:
        text = repr(value)
        if self.dialect.constants.get("oo") == math.inf:
            text = text.replace("inf", "oo")
        if text[0] != "-":
            return text, ATOM
        return (f"({text})", ATOM) if self.dialect.style == "bracketed" else (text, UNARY)

    def variable(self, column: int, weight: float) -> str:
        dialect = self.dialect
        name = self.names[column] if self.names else f"{dialect.prefix}{column + dialect.first}"
        if dialect.tight_inverse:  # HeuristicLab quotes every name and omits a weight of 1
            quoted = f'"{name}"' if "'" in name else f"'{name}'"
            return quoted if weight == 1.0 else f"({weight!r}*{quoted})"
        name = self.name(name)
        return f"({self.number(weight)[0]} * {name})" if dialect.weighted else name

    def name(self, name: str) -> str:
        """Quote a name that the dialect's own reader would take for something else."""
        plain = name.isidentifier() and not keyword.iskeyword(name)
        if self.dialect.name == "sympy" and self.names:  # N, S, beta and hundreds more are taken
            plain = plain and ((name[-1].isdigit() and name[0] in "xX") or name in "abcdtuvwxyz")
        quote = "`{}`" if self.dialect.quote == "{}" and is_number(name) else self.dialect.quote
        return name if plain else quote.format(name)


def _bound(child: _Text, binding: int) -> str:
    return child[0] if child[1] >= binding else f"({child[0]})"
