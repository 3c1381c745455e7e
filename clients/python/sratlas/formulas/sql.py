"""A formula as an expression of SQL, which DuckDB, PostgreSQL and SQLite read alike."""

import math

from sratlas.formulas.exports import written_with
from sratlas.formulas.model import Model
from sratlas_core.trees import Kind, Symbol, fold

_COMPARISONS = {
    "greater": ">", "less": "<", "greater_equal": ">=", "less_equal": "<=", "equal": "=",
    "not_equal": "<>",
}  # fmt: skip
_SAME_NAME = "abs sqrt exp log10 sin cos tan asin acos atan sinh cosh tanh floor ceil sign".split()
_TEMPLATES = (
    {
        "add": "({} + {})",
        "sub": "({} - {})",
        "mul": "({} * {})",
        "div": "({} / {})",
        "neg": "(-{})",
        "pow": "POWER({}, {})",
        "log": "LN({})",
        "atan2": "ATAN2({}, {})",
        "min": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
        "max": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
        "where": "CASE WHEN {0} <> 0 THEN {1} WHEN {0} = 0 THEN {2} END",
    }
    | {name: f"{name.upper()}({{}})" for name in _SAME_NAME}
    | {
        name: f"CASE {{}} {sign} {{}} WHEN TRUE THEN 1e0 WHEN FALSE THEN 0e0 END"
        for name, sign in _COMPARISONS.items()
    }
)
"""No CASE has an ELSE, so that NULL in gives NULL out."""


def to_sql(model: Model) -> str:
    def visit(symbol: Symbol, value: float, children: list[str]) -> str:
        if symbol.kind == Kind.CONSTANT:
            return _number(value)
        if symbol.kind == Kind.OPERATOR:
            return _TEMPLATES[symbol.name].format(*children)
        column, level = model.inputs.variables[symbol.column]
        name = _quoted(column, '"')
        if level is None:
            return f"CAST({name} AS DOUBLE PRECISION)"  # Whole numbers would divide as such.
        levels = model.inputs.levels[column]
        cases = (f"WHEN {_quoted(own, "'")} THEN {int(own == level)}e0" for own in levels)
        return f"CASE {name} {' '.join(cases)} END"

    return fold(written_with(model, set(_TEMPLATES), "SQL"), visit)


def _number(value: float) -> str:
    """An exponent makes a number a float and not a decimal. Brackets keep `--` from arising."""
    text = repr(value).removesuffix(".0")
    text = "PI()" if value == math.pi else text if "e" in text else f"{text}e0"
    return f"({text})" if text[0] == "-" else text


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark
