"""Writing models by the thousand, when a few wasted nodes matter less than time."""

import math
from functools import cache

from sratlas_core.trees import CONSTANT, Node, operator, variable
from sratlas_search.seeding import tuning
from sratlas_search.seeding.fitting import Fit
from sratlas_search.seeding.forms import CHILD
from sratlas_search.seeding.functions import EXP, FUNCTIONS, INV, PLAIN
from sratlas_search.seeding.sample import Dataset
from sratlas_search.seeding.writing import POWERS

_ADD, _MUL, _DIV = ((operator(name), 1.0) for name in ("add", "mul", "div"))
_CALLS = [[] if f in (PLAIN, INV) else [(operator(name), 1.0)] for f, name in enumerate(FUNCTIONS)]


@cache
def _leaf(column: int) -> list[Node]:
    return [(variable(column), 1.0)]


def quick_prefix(fitted: Fit, dataset: Dataset) -> list[Node]:
    """Write a model in the target's units, or return no nodes if a constant would overflow.

    This reads the form's flat code, and is several times as fast as `writing.Writer`, because it
    fits no engine's operators or depth and misses a few chances to save a constant.
    """
    code, values = iter(fitted.form.code), fitted.values.tolist()
    at, last = 0, len(fitted.form.functions) - 1
    written: list[tuple[bool, float, list[Node]]] = []
    """For each form that awaits its parent: whether it divides, a scale, and its nodes."""
    for number in range(last + 1):
        function = next(code)
        products = [[next(code) for _ in range(next(code))] for _ in range(next(code))]
        bias, terms = values[at], []
        at += 1 + len(products)
        for back, factors in enumerate(reversed(products), 1):
            coefficient = values[at - back]
            halves: tuple[list[list[Node]], list[list[Node]]] = [], []
            for factor in reversed(factors):
                if factor == CHILD:
                    divides, scale, nodes = written.pop()
                    coefficient *= scale
                    halves[divides].append(nodes)
                else:
                    halves[0].append(_leaf(factor))
            terms.append((coefficient, *halves))

        # The sum is divided by `unit`, and the term that holds the form is multiplied by `scale`.
        unit = scale = 1.0
        try:
            if number == last:
                bias, unit = bias + dataset.centre / dataset.spread, 1 / dataset.spread
            elif function in POWERS:
                unit = terms[-1][0] or 1.0
                scale = unit ** POWERS[function]
            elif function == EXP and abs(bias) <= tuning.Writing.largest_folded_bias:
                bias, scale = 0.0, math.exp(bias)
        except ArithmeticError:
            return []
        nodes = _CALLS[function] + [_ADD] * (len(terms) - (not bias))
        for coefficient, above, below in reversed(terms):
            if coefficient != unit or not above:
                above.append([(CONSTANT, coefficient / unit)])
            nodes += [_DIV] * bool(below)
            for half in (above, below):
                nodes += [_MUL] * (len(half) - 1)
                for part in reversed(half):
                    nodes += part
        if bias:
            nodes.append((CONSTANT, bias / unit))
        written.append((function == INV, scale, nodes))
    return nodes if math.isfinite(sum(value for _, value in nodes)) else []
