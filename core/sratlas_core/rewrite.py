"""Writing trees with the operators that an engine has."""

from functools import cache, lru_cache

import numpy as np

from sratlas_core import limits
from sratlas_core.errors import InputError
from sratlas_core.operators import OPERATORS
from sratlas_core.parse import parse
from sratlas_core.trees import CONSTANT, Kind, Node, Symbol, Trees, fold, operator

_MUL = operator("mul")


def rewrite(trees: Trees, operators: frozenset[str], weighted: bool = False) -> Trees:
    """Use only `operators`, by the shortest forms in the operator table.

    With `weighted`, a constant times a variable becomes one node. Otherwise weights become
    products and chains become binary. A tree that cannot be written is set aside with its cause.
    """
    if not weighted and _already_written(trees, operators):
        return trees
    forms = _forms(operators)

    def apply(name: str, arguments: list[list[Node]]) -> list[Node]:
        if name not in forms:
            raise InputError(f"{name} cannot be written with {', '.join(sorted(operators))}")
        written = _substitute(forms[name], arguments)
        limits.TREE_NODES.check(len(written))
        if weighted and len(written) == 3 and written[0][0] == _MUL:
            (first, weight), (second, value) = sorted(written[1:])
            if first == CONSTANT and second.kind == Kind.VARIABLE and value == 1.0:
                return [(second, weight)]
        return written

    def visit(symbol: Symbol, value: float, children: list[list[Node]]) -> list[Node]:
        row = symbol.operator
        if symbol.kind == Kind.VARIABLE and value != 1.0 and not weighted:
            return apply("mul", [[(CONSTANT, value)], [(symbol, 1.0)]])
        if row is None or (weighted and symbol.arity > row.arity and row.name in operators):
            return [(symbol, value), *(node for child in children for node in child)]
        written = apply(row.name, children[: row.arity])
        for child in children[row.arity :]:
            written = apply(row.name, [written, child])
        return written

    prefixes, errors = [], dict(trees.errors)
    for tree in range(len(trees)):
        try:
            prefixes.append([] if tree in errors else fold(trees.prefix(tree), visit))
        except InputError as error:
            prefixes.append([])
            errors[tree] = str(error)
    return Trees.from_prefixes(prefixes).without(errors)


def expressible(operators: frozenset[str]) -> frozenset[str]:
    """Return every operator that can be written with these."""
    return frozenset(_forms(operators))


def _already_written(trees: Trees, operators: frozenset[str]) -> bool:
    def foreign(symbol: Symbol) -> bool:
        row = symbol.operator
        return row is not None and (row.name not in operators or symbol.arity != row.arity)

    variables = np.array([symbol.kind == Kind.VARIABLE for symbol in trees.symbols], bool)
    return not trees.find(foreign) and bool((trees.values[variables[trees.nodes]] == 1).all())


def _substitute(form: list[Node], arguments: list[list[Node]]) -> list[Node]:
    written: list[Node] = []
    for node in form:
        if node[0].kind == Kind.VARIABLE:
            written += arguments[node[0].column]
        else:
            written.append(node)
    return written


def _cost(form: list[Node]) -> int:
    """Count nodes; an argument, which may be large and get repeated, counts as several."""
    return sum(10 if symbol.kind == Kind.VARIABLE else 1 for symbol, _ in form)


@cache
def _table() -> dict[str, list[list[Node]]]:
    """Each operator's forms, after the operator itself and its stand-ins."""
    table = {}
    for name, row in OPERATORS.items():
        names = [name, *(other.name for other in OPERATORS.values() if other.protects == name)]
        texts = [f"{called}({', '.join('abc'[: row.arity])})" for called in names]
        texts += filter(None, row.forms.split(";"))
        trees = parse(texts, variables=["a", "b", "c"])
        table[name] = [trees.prefix(i) for i in range(len(trees))]
    return table


@lru_cache(maxsize=64)
def _forms(operators: frozenset[str]) -> dict[str, list[Node]]:
    """Find the cheapest way to write each operator, by relaxing until nothing improves."""
    best = {name: _table()[name][0] for name in operators}

    def expand(symbol: Symbol, value: float, children: list[list[Node]]) -> list[Node]:
        return _substitute(best[symbol.name], children) if children else [(symbol, value)]

    improved = True
    while improved:
        improved = False
        for name, forms in _table().items():
            for form in forms[1:] if name not in operators else ():
                if all(symbol.name in best for symbol, _ in form if symbol.arity):
                    written = fold(form, expand)
                    if name not in best or _cost(written) < _cost(best[name]):
                        best[name], improved = written, True
    return best
