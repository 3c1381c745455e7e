"""A formula for SymPy, LaTeX and NumPy. No text is ever evaluated to make one."""

import keyword
import math
import operator
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sratlas.formulas.model import Model
from sratlas.formulas.writing import Writer, text_of
from sratlas_core import printer
from sratlas_core.arrays import F64
from sratlas_core.dialects import DIALECTS
from sratlas_core.errors import InputError
from sratlas_core.rewrite import rewrite
from sratlas_core.trees import Kind, Node, Symbol, Trees, fold

_SIGNS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "**": operator.pow,
}  # fmt: skip
_RELATIONS = {
    "greater": "Gt", "less": "Lt", "greater_equal": "Ge", "less_equal": "Le", "equal": "Eq",
    "not_equal": "Ne",
}  # fmt: skip
_IN_SCIPY = {"erf", "erfc", "gamma"}


def written_with(model: Model, operators: set[str], language: str) -> list[Node]:
    """List a formula's nodes, in the operators of another language."""
    tree = rewrite(model.parametric.tree, frozenset(operators))
    for cause in tree.errors.values():
        raise InputError(f"the formula has no form in {language}: {cause.partition(' with ')[0]}")
    return tree.prefix(0)


def to_sympy(model: Model) -> Any:
    import sympy

    spellings = DIALECTS["sympy"].printed

    def visit(symbol: Symbol, value: float, children: list[Any]) -> Any:
        if symbol.kind == Kind.VARIABLE:
            return sympy.Symbol(model.inputs.names[symbol.column])
        if symbol.kind == Kind.CONSTANT:
            whole = value.is_integer() and abs(value) < 1e6
            return (
                sympy.pi
                if value == math.pi
                else sympy.Integer(value)
                if whole
                else sympy.Float(value)
            )
        if symbol.name == "neg":
            return -children[0]
        if symbol.name == "where":
            return sympy.Piecewise((children[1], sympy.Ne(children[0], 0)), (children[2], True))
        if symbol.name in _RELATIONS:
            holds = getattr(sympy, _RELATIONS[symbol.name])(*children)
            return sympy.Piecewise((1, holds), (0, True))
        spelling = spellings[symbol.name]
        return (_SIGNS.get(spelling) or getattr(sympy, spelling))(*children)

    return fold(written_with(model, {*spellings, *_RELATIONS, "where"}, "SymPy"), visit)


def to_latex(model: Model) -> str:
    names = model.inputs.names if model.inputs.named or model.inputs.levels else None
    columns = [int(v.column[1:]) for v in model.inputs.variables] if names is None else None
    tree = model.parametric.tree
    if columns:  # A column that was left out must not shift the numbers of the others.
        tree = tree.relabel(
            lambda s: s._replace(column=columns[s.column] * (s.kind == Kind.VARIABLE))
        )
    text = printer.to_text(tree, "latex", names)[0]
    return re.sub(rf"(?<![\d.]){re.escape(repr(math.pi))}", r"\\pi", text)


def latex_name(name: str) -> str:
    return printer.to_text(Trees.from_prefixes([[(Symbol(Kind.VARIABLE), 1.0)]]), "latex", [name])[
        0
    ]


@dataclass(frozen=True, repr=False)
class Function:
    """A formula as a function of its columns. Unlike a closure, it can be pickled."""

    model: Model
    columns: tuple[str, ...]

    def __repr__(self) -> str:
        text = text_of(self.model.parametric.tree, self.model.inputs.names)
        return f"<function of {', '.join(self.columns) or 'nothing'}: {text}>"

    def __call__(self, /, *arrays: Any, **named: Any) -> F64:
        given = dict(zip(self.columns, arrays, strict=False)) | named
        if len(arrays) + len(named) != len(self.columns) or given.keys() != {*self.columns}:
            raise TypeError(f"the formula takes one value for each of {self.columns}")
        spread = np.broadcast_arrays(*given.values()) or (np.zeros(()),)
        table = dict(zip(given or "_", map(np.ravel, spread), strict=True))
        X = self.model.encode(table) if given else np.zeros((1, 1))
        return self.model.predict(X).reshape(spread[0].shape)[()]


class _Python(Writer):
    """It is given a piece of source for each variable."""

    def __init__(self, sources: Sequence[str]) -> None:
        super().__init__(DIALECTS["infix"], None)
        self.sources, self.needs_scipy = sources, False

    def visit(
        self, symbol: Symbol, value: float, children: list[tuple[str, int]]
    ) -> tuple[str, int]:
        text, binding = super().visit(symbol, value, children)
        spelling = self.dialect.printed.get(symbol.name, "")
        if symbol.kind == Kind.VARIABLE:
            return self.sources[symbol.column], binding
        if spelling in _IN_SCIPY:
            self.needs_scipy = True
            return f"special.{text}", binding
        if symbol.name in _RELATIONS or symbol.name.startswith("logical"):
            return f"np.float64(np.{text})", binding  # NumPy will not subtract truth values.
        return f"np.{text}" if spelling.isidentifier() or text == "pi" else text, binding


def to_python(model: Model, columns: Sequence[str], name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"{name!r} cannot be the name of a Python function")
    arguments: dict[str, str] = {}
    for column in columns:
        arguments[column] = _identifier(column, {"np", "special", *arguments.values()})
    sources = [
        f"np.float64({arguments.get(column)} == {level!r})" if level else arguments.get(column, "")
        for column, level in model.inputs.variables
    ]
    writer = _Python(sources)
    [result] = writer.texts(writer.rewritten(model.parametric.tree))
    lines = ["import numpy as np", *["from scipy import special"] * writer.needs_scipy, "", ""]
    lines.append(f"def {name}({', '.join(arguments.values())}):")
    for column, argument in arguments.items():
        levels = model.inputs.levels.get(column)
        lines.append(f"    {argument} = {_converted(argument, levels)}")
        if argument != column:
            lines[-1] += f"  # {column!r}"
    return "\n".join([*lines, f"    return {result}", ""])


def _converted(argument: str, levels: Sequence[str] | None) -> str:
    """Write the source that turns an argument into floats, or into the labels of its levels."""
    if levels is None:
        return f"np.asarray({argument}, np.float64)"
    if all(re.fullmatch(r"-?\d+", level) for level in levels):
        return f"np.asarray({argument}, np.int64).astype(np.str_)"
    if all(re.fullmatch(r"-?\d+(\.\d+)?", level) for level in levels):
        return f'np.char.mod("%.15g", np.asarray({argument}, np.float64))'
    return f"np.strings.strip(np.asarray({argument}, np.str_))"


def _identifier(name: str, taken: set[str]) -> str:
    letters = unicodedata.normalize("NFKC", name)  # Python reads names in this form.
    word = "".join(c if f"a{c}".isidentifier() else " " for c in letters)
    word = "_".join(word.split())
    word = word if word.isidentifier() else f"x_{word}"
    while word in taken or keyword.iskeyword(word):
        word += "_"
    return word
