"""The statuses of individuals that have no values at all."""

from sratlas_core.arrays import Array
from sratlas_core.evaluate import valueless
from sratlas_core.trees import Kind, Trees


def explain(trees: Trees, columns: int, status: Array) -> dict[int, str]:
    """Give their own status to the trees that have no values at all, and return the causes."""
    errors = dict(trees.errors)
    status[list(errors)] = "unparsable"
    for tree, (symbol, cause) in valueless(trees, columns).items():
        leaf = symbol.arity == 0 and symbol.kind != Kind.OPERATOR
        status[tree], errors[tree] = "unknown_variable" if leaf else "unknown_operator", cause
    return dict(sorted(errors.items()))
