"""Writing models as an engine's trees, with no node that a constant elsewhere can stand in for."""

import heapq
import math
from collections.abc import Sequence
from functools import cache
from itertools import count

from sratlas_core.trees import CONSTANT, Node, operator, variable
from sratlas_search.seeding import tuning
from sratlas_search.seeding.forms import Form, Term
from sratlas_search.seeding.functions import EXP, FUNCTIONS, INV, ODD, PLAIN, SIN, SQUARE
from sratlas_search.seeding.rules import Rules

_Tree = tuple[int, list[Node]]
"""A depth and a prefix."""
POWERS = {PLAIN: 1, INV: -1, SQUARE: 2}
"""The functions that a sum's scale can be taken out of."""
_operator, _variable = cache(operator), cache(variable)
_UNWRITTEN = (PLAIN, INV)
"""The functions that take no node of their own. An inverse is written as a divisor."""


class Writer:
    """Writes models as trees for one engine, and predicts their size without writing them."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._weighted = rules, rules.weighted
        self._add, self._mul, self._div = (rules.cost(name)[0] for name in ("add", "mul", "div"))
        self._costs = [
            (0, 1, 0) if function in _UNWRITTEN else rules.cost(name)
            for function, name in enumerate(FUNCTIONS)
        ]

    def size(self, model: Form) -> tuple[int, int]:
        """Return the length and the depth that `prefix` will at most have in the engine."""
        if model.whole_size is None:
            model.whole_size = self._sum_size(model, True, False)[:2]
        return model.whole_size

    def allows(self, model: Form, longest: int) -> bool:
        """Return whether a model has a term, at most `longest` nodes, and an allowed depth."""
        length, depth = self.size(model)
        return bool(model.terms) and length <= longest and depth <= self._rules.max_depth

    def prefix(self, model: Form) -> list[Node]:
        """Return the model's nodes, with every digit of its constants."""
        return self._sum(model.bias, model.terms)[1]

    def _size(self, form: Form) -> tuple[int, int, bool]:
        """Return a factor's length and depth, and whether it can be scaled at no cost."""
        if form.size is None:
            folded = tuning.Writing.largest_folded_bias if form.function == EXP else 0
            biased = not abs(form.bias) <= folded
            length, depth, paying = self._sum_size(form, biased, form.function not in POWERS)
            if paying and form.function in POWERS:
                length -= self._mul + 1
            nodes, copies, levels = self._costs[form.function]
            scalable = form.function in _UNWRITTEN and not paying
            form.size = nodes + copies * length, depth + levels, scalable
        return form.size

    def _sum_size(self, form: Form, biased: bool, units: bool) -> tuple[int, int, bool]:
        """Return the length and depth of a form's sum, and whether a coefficient takes nodes.

        `biased` says whether the bias is written, and `units` whether a coefficient of 1 is left
        out. Depths add up as powers of two, since the shallowest parts are joined first.
        """
        length, mass, paying = biased * (1 + self._add) - self._add, 2 * biased, False
        for term in form.terms:
            above = below = 0
            carried = False
            for factor in term.factors:
                if isinstance(factor, Form):
                    nodes, depth, scalable = factor.size or self._size(factor)
                    carried |= scalable
                    if factor.function == INV:
                        length += nodes + (self._mul if below else self._div)
                        below += 1 << depth
                        continue
                else:
                    nodes, depth, carried = 1, 1, carried or self._weighted
                length += nodes + self._mul if above else nodes
                above += 1 << depth
            if not above:
                length, above = length + 1, 2
            elif not carried and not (units and _is_bare(term)):
                length, above, paying = length + 1 + self._mul, above + 2, True
            length += self._add
            mass += 2 ** ((max(above, below) - 1).bit_length() + bool(below))
        return length, (mass - 1).bit_length(), paying

    def _carrier(self, term: Term) -> int | None:
        """Return the factor that can take the coefficient at no cost, if any."""
        for at, factor in enumerate(term.factors):
            if self._size(factor)[2] if isinstance(factor, Form) else self._weighted:
                return at
        return None

    def _sum(self, bias: float, terms: Sequence[Term]) -> _Tree:
        parts = [self._lowered(term) for term in terms]
        subtracts = "sub" in self._rules.operators
        # The first term keeps its sign, so that the whole needs none.
        signs = [-1 if subtracts and i and p[0] < 0 else 1 for i, p in enumerate(parts)]
        trees = [self._product(s * c, f, at) for s, (c, f, at) in zip(signs, parts, strict=True)]
        if bias:
            signs.append(-1 if subtracts and bias < 0 else 1)
            trees.append((1, [(CONSTANT, signs[-1] * bias)]))
        return self._join("add", trees, signs)

    def _lowered(self, term: Term) -> tuple[float, list[int | Form], int | None]:
        """Move into the coefficient what the factors need not hold. Also return the carrier."""
        coefficient, factors = term.coefficient, list(term.factors)
        for at, factor in enumerate(factors):
            if not isinstance(factor, Form):
                continue
            if factor.function == EXP and abs(factor.bias) <= tuning.Writing.largest_folded_bias:
                coefficient *= math.exp(factor.bias)
                factors[at] = Form(EXP, 0.0, factor.terms)
            elif (
                factor.function in ODD
                and factor.function not in POWERS
                and factor.terms[0].coefficient < 0
                and not _is_bare(term)
                and not any(map(_is_bare, factor.terms))
            ):
                coefficient, factors[at] = -coefficient, _scaled(factor, -1.0)
            elif factor.function in POWERS:
                lead = next((t for t in factor.terms if self._pays(t)), factor.terms[0])
                scale = self._lowered(lead)[0] or 1.0
                coefficient *= scale ** POWERS[factor.function]
                factors[at] = _scaled(factor, 1 / scale)
        return coefficient, factors, self._carrier(term)

    def _pays(self, term: Term) -> bool:
        above = any(not isinstance(f, Form) or f.function != INV for f in term.factors)
        return above and self._carrier(term) is None

    def _product(self, coefficient: float, factors: list[int | Form], carrier: int | None) -> _Tree:
        if abs(coefficient - 1) < tuning.Writing.rounding_error:
            coefficient = 1.0
        above: list[_Tree] = []
        below: list[_Tree] = []
        if all(isinstance(f, Form) and f.function == INV for f in factors):
            carrier = None
            above.append((1, [(CONSTANT, coefficient)]))
        elif carrier is None and coefficient != 1:
            above.append((1, [(CONSTANT, coefficient)]))
        for at, factor in enumerate(factors):
            scale = coefficient if at == carrier else 1.0
            if not isinstance(factor, Form):
                above.append((1, [(_variable(factor), scale)]))
                continue
            if scale != 1:
                factor = _scaled(factor, (scale or 1e-300) ** POWERS[factor.function])
            name, bias = (
                self._phased(factor.bias)
                if factor.function == SIN
                else (FUNCTIONS[factor.function], factor.bias)
            )
            depth, nodes = self._sum(bias, factor.terms)
            if factor.function not in _UNWRITTEN:
                depth += self._costs[factor.function][2]
                nodes = [(_operator(name), 1.0), *nodes]
            (below if factor.function == INV else above).append((depth, nodes))
        halves = [self._join("mul", half, [1] * len(half)) for half in (above, below) if half]
        return self._join("div", halves, [1] * len(halves))

    def _phased(self, bias: float) -> tuple[str, float]:
        """Return a sine or a cosine, and its least phase."""
        phases = {"sin": bias, "cos": bias - math.pi / 2}
        phases = {name: math.remainder(phase, math.tau) for name, phase in phases.items()}
        zero = tuning.Writing.rounding_error
        cosine = "sin" not in self._rules.operators or abs(phases["cos"]) < zero
        name = "cos" if cosine and "cos" in self._rules.operators else "sin"
        return name, phases[name] if abs(phases[name]) >= zero else 0.0

    def _join(self, name: str, trees: list[_Tree], signs: list[int]) -> _Tree:
        """Join from the left, or the shallowest first if depth is limited."""
        if len(trees) == 1:
            return trees[0]
        shallow, turn = math.isfinite(self._rules.max_depth), count(-1, -1)
        heap = [
            (shallow * t[0], i, i, s, t) for i, (t, s) in enumerate(zip(trees, signs, strict=True))
        ]
        heapq.heapify(heap)
        while len(heap) > 1:
            pair = heapq.heappop(heap), heapq.heappop(heap)
            (*_, place, sign, left), (*_, other, right) = sorted(pair, key=lambda p: (-p[3], p[2]))
            depth, symbol = 1 + max(left[0], right[0]), _operator(name if sign == other else "sub")
            joined = depth, [(symbol, 1.0), *left[1], *right[1]]
            heapq.heappush(heap, (shallow * depth, next(turn), place, sign, joined))
        return heap[0][4]


def _is_bare(term: Term) -> bool:
    """Return whether a term's coefficient is 1, and no factor has a scale to hand to it."""
    return term.coefficient == 1 and not any(
        isinstance(f, Form) and (f.function in POWERS or f.function == EXP) for f in term.factors
    )


def _scaled(form: Form, by: float) -> Form:
    return Form(form.function, form.bias * by, [term.scaled(by) for term in form.terms])
