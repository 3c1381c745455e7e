"""Reading and computing a formula's text, without `eval` and without the code of sratlas."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

NAMED = {"pi": math.pi, "e": math.e, "E": math.e}
_SIGNS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_SHORTHANDS = {
    "square": lambda library, a: a**2,
    "cube": lambda library, a: a**3,
    "inv": lambda library, a: 1 / a,
    "neg": lambda library, a: -a,
    "abs": lambda library, a: abs(a),
    "Abs": lambda library, a: abs(a),
    "cot": lambda library, a: 1 / library.tan(a),
    "log2": lambda library, a: library.log(a) / library.log(2),
    "log10": lambda library, a: library.log(a) / library.log(10),
    "log1p": lambda library, a: library.log(1 + a),
}
_FUNCTIONS = "exp log sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sign"
"""The functions that NumPy and SymPy both have under these names."""


def renamed(text: str, names: Iterable[str]) -> str:
    """Replace the names by x0, x1, ..., all at once."""
    numbered = {name: f"x{place}" for place, name in enumerate(names)}
    return re.sub(r"\b[^\W\d]\w*", lambda word: numbered.get(word[0], word[0]), text)


class Formula:
    """Infix text over x0, x1, ...

    Its `constants` are the numbers in the text, from left to right. Its `length` counts every sign,
    function, column and number as one node, so `x0**2` has three and `-2.5` has one.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.constants: list[float] = []
        self._postfix: list[tuple[str, Any]] = []
        plain = re.sub(r"\barc(?=sin|cos|tan)", "a", text.strip().replace("^", "**"))
        self._read(ast.parse(plain, mode="eval").body)
        self.length = len(self._postfix)

    def _read(self, node: ast.expr) -> None:
        match node:
            case ast.Constant(int() | float() as value):
                self._postfix.append(("constant", len(self.constants)))
                self.constants.append(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                self._read(ast.Constant(-value))
            case ast.UnaryOp(ast.USub(), operand):
                self._read(operand)
                self._postfix.append(("function", "neg"))
            case ast.Name(name) if name in NAMED:
                self._postfix.append(("named", name))
            case ast.Name(name) if re.fullmatch(r"x\d+", name):
                self._postfix.append(("column", int(name[1:])))
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                self._read(left)
                self._read(right)
                self._postfix.append(("sign", _SIGNS[type(sign)]))
            case ast.Call(ast.Name(name), [a]) if name in _SHORTHANDS or name in _FUNCTIONS.split():
                self._read(a)
                self._postfix.append(("function", name))
            case _:
                raise ValueError(f"The judges cannot read {ast.unparse(node)!r} in {self.text!r}.")

    def build(
        self,
        library: Any,
        column: Callable[[int], Any],
        constants: Sequence[Any],
        named: Mapping[str, Any],
    ) -> Any:
        """Apply the functions of `library`, which is NumPy or SymPy, to the given leaves."""
        stack = []
        for kind, what in self._postfix:
            match kind:
                case "constant":
                    stack.append(constants[what])
                case "named":
                    stack.append(named[what])
                case "column":
                    stack.append(column(what))
                case "sign":
                    right = stack.pop()
                    stack[-1] = what(stack[-1], right)
                case _ if what in _SHORTHANDS:
                    stack[-1] = _SHORTHANDS[what](library, stack[-1])
                case _:
                    stack[-1] = getattr(library, what)(stack[-1])
        return stack[0]

    def __call__(self, X: np.ndarray, constants: Any = None) -> np.ndarray:
        """Compute it on rows, with its own constants or with others in their places."""
        numbers = np.array(self.constants if constants is None else constants, np.float64)
        with np.errstate(all="ignore"):
            outputs = self.build(np, lambda i: X[:, i], numbers, NAMED)
            return np.broadcast_to(outputs, len(X)).astype(np.float64)
