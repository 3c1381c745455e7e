"""Writing a formula as people do, in a text that is still the formula exactly."""

import math
from collections.abc import Sequence
from fractions import Fraction

from sratlas_core.dialects import DIALECTS
from sratlas_core.parse import parse
from sratlas_core.printer import Printer
from sratlas_core.shunting import ATOM, SUM
from sratlas_core.trees import Kind, Node, Symbol, Trees, fold
from sratlas_search.inference.parametric import Parametric

_SHORT = 8
"""A number of so many characters is left in digits."""
_SIMPLE = 100
"""The largest numerator and denominator of a constant that is spelt out."""


class Writer(Printer):
    """It writes 2 for 2.0, pi for its digits, and `a - 2*b` for `a + -2*b`."""

    def number(self, value: float) -> tuple[str, int]:
        if value == math.pi and self.lexer.bare_column("pi") is None:
            return "pi", ATOM
        return number_text(value), super().number(value)[1]

    def minimal(self, sign: str, children: list[tuple[str, int]]) -> tuple[str, int]:
        last, binding = children[-1]
        if sign in "+-" and children[1:] and last[0] == "-" and binding > SUM:
            sign, children = "+-"[sign == "+"], [children[0], (last[1:], binding)]
        return super().minimal(sign, children)

    def opaque(self, symbol: Symbol) -> str:
        return symbol.name


def number_text(value: float) -> str:
    """Write every digit of a number, without padding it with many zeros."""
    plain = repr(value).removesuffix(".0")
    digits = len(plain.strip("-0"))
    return f"{value:.{digits - 1}e}" if plain.endswith("00000") and "e" not in plain else plain


def text_of(tree: Trees, variables: Sequence[str]) -> str:
    """Write one tree as infix."""
    writer = Writer(DIALECTS["infix"], list(variables))
    return writer.texts(writer.rewritten(tree))[0]


def form_of(model: Parametric, variables: Sequence[str]) -> str:
    """Write a formula with the names of its fitted constants, node for node."""
    names = [*variables, *model.constants]
    nodes = [
        (Symbol(Kind.VARIABLE, column=names.index(s.name)), 1.0)
        if s.kind == Kind.OPAQUE
        else (s, v)
        for s, v in model.nodes
    ]
    return Printer(DIALECTS["infix"], names).texts(Trees.from_prefixes([nodes]))[0]


def spelt_out(model: Parametric) -> Parametric:
    """Write exact constants such as 0.3333333333333333 and 6.283185307179586 as 1/3 and 2*pi."""

    def visit(symbol: Symbol, value: float, children: list[list[Node]]) -> list[Node]:
        if symbol.kind == Kind.CONSTANT and (text := _spelling(value)):
            return parse(text).prefix(0)
        return [(symbol, value), *(node for child in children for node in child)]

    return Parametric(tuple(fold(model.nodes, visit)))


def _spelling(value: float) -> str | None:
    if len(number_text(abs(value))) <= _SHORT or not 1e-4 < abs(value) < 1e4:
        return None
    for root, size in enumerate((abs(value), value**2)):
        for power in (0, 1, -1) if root else (0, 1, -1, 2, -2):
            ratio = Fraction(size / math.pi**power).limit_denominator(_SIMPLE)
            if ratio.numerator <= _SIMPLE and math.isclose(
                ratio * math.pi**power, size, rel_tol=1e-14
            ):
                text = _quotient(ratio, power)
                return "-" * (value < 0) + (f"sqrt({text})" if root else text)
    return None


def _quotient(ratio: Fraction, power: int) -> str:
    """Write a fraction times a power of pi."""
    pi = ["pi" if abs(power) == 1 else "pi**2"]
    above = [str(ratio.numerator)] * (ratio.numerator != 1) + pi * (power > 0)
    below = [str(ratio.denominator)] * (ratio.denominator != 1) + pi * (power < 0)
    return "*".join(above or "1") + (f"/({'*'.join(below)})" if below else "")
