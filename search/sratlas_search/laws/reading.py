"""Trees as formulas."""

from sratlas_core.rewrite import rewrite
from sratlas_core.trees import Kind, Symbol, Trees, fold
from sratlas_search.laws.atoms import column
from sratlas_search.laws.formula import FUNCTIONS, Factor, Sum, Term, applied
from sratlas_search.laws.simple import POWERS, simple

NAMED_POWERS = {"inv": -1.0, "square": 2.0, "cube": 3.0, "sqrt": 0.5}
_READ = frozenset({"add", "sub", "mul", "div", "neg", "pow", *NAMED_POWERS, *FUNCTIONS})
type Terms = tuple[Term, ...]


def read(trees: Trees) -> list[Sum | None]:
    """Return each tree as a formula, or None if it has an operator that formulas lack."""
    trees = rewrite(trees, _READ)
    unknown = trees.find(lambda symbol: symbol.kind == Kind.OPAQUE)
    return [
        Sum(fold(trees.prefix(k), _visit)) if trees.lengths[k] and k not in unknown else None
        for k in range(len(trees))
    ]


def _visit(symbol: Symbol, value: float, children: list[Terms]) -> Terms:
    if symbol.kind == Kind.CONSTANT:
        return (Term(value, (), not simple(value)),)
    if symbol.kind == Kind.VARIABLE:
        return (column(symbol.column, value),)
    first, last = children[0], children[-1]
    match symbol.name:
        case "add":
            return first + last
        case "sub" | "neg":
            return first * (symbol.name == "sub") + tuple(term.scaled(-1) for term in last)
        case "mul" | "div":
            return _product(
                applied("", *first), applied("", *last, power=(-1.0) ** (symbol.name == "div"))
            )
        case "pow" if not any(term.factors for term in last):
            power = sum(term.coefficient for term in last)
            return _product(Factor(Sum(first), power, power not in POWERS))
        case "pow":
            return _product(applied("exp", *_product(applied("log", *first), applied("", *last))))
        case name if name in NAMED_POWERS:
            return _product(applied("", *first, power=NAMED_POWERS[name]))
    return _product(applied(symbol.name, *first))


def _product(*factors: Factor) -> Terms:
    """Multiply factors. A product of constants is worked out, since it may be an exponent."""
    coefficient, fitted, kept = 1.0, False, []
    for factor in factors:
        assert not isinstance(factor.base, int)
        terms, function = factor.base
        constant = not function and len(terms) == 1 and not terms[0].factors
        if constant and abs(factor.power) == 1 and terms[0].coefficient:
            coefficient *= terms[0].coefficient ** factor.power
            fitted |= terms[0].fitted
        else:
            kept.append(factor)
    return (Term(coefficient, tuple(kept), fitted),)
