"""Turning what the searches found into one front."""

import math
from collections.abc import Sequence

import numpy as np

from sratlas_core.evaluate import evaluate
from sratlas_core.trees import CONSTANT, Trees
from sratlas_search.finding.findings import Found
from sratlas_search.laws import tuning
from sratlas_search.laws.archive import Law
from sratlas_search.laws.edits import without_irrationals
from sratlas_search.laws.formula import Sum, Term
from sratlas_search.laws.language import Language
from sratlas_search.laws.simple import simple
from sratlas_search.laws.stages import Stages
from sratlas_search.laws.table import Sample
from sratlas_search.laws.units import with_units


def front_around(
    lengths: Sequence[int], errors: Sequence[float], chosen: int
) -> tuple[list[int], int]:
    """Return the formulas that beat all shorter ones, by rising length, and the chosen one's place.

    The chosen one is kept even if others fit better, and those are then left out.
    """
    front: list[int] = []
    least = math.inf
    for k in sorted(range(len(lengths)), key=lambda k: (lengths[k], k != chosen, errors[k])):
        ahead = lengths[k] <= lengths[chosen] and errors[k] <= errors[chosen]
        same_length = bool(front) and lengths[front[-1]] == lengths[k]
        if k == chosen or not (ahead or same_length or errors[k] >= least * tuning.Finding.better):
            front.append(k)
            least = errors[k]
    return front, front.index(chosen)


def as_found(law: Law, best: Law, language: Language, sample: Sample) -> Found:
    """Write a law over the caller's columns."""
    # The errors of a formula that is plainly wrong are no evidence for a constant such as 2/pi.
    wrong = law.error > tuning.Finding.wrong * best.error
    return _found(law.formula, wrong, language, sample, law.length) or Found(
        sample.widened(Trees.from_prefixes([law.prefix])),
        np.zeros(len(law.prefix), bool),
        law.length,
    )


def normalised(tree: Trees, stages: Stages, sample: Sample, length: float) -> Found | None:
    """Write a model in normal form if it has one, or return None if it is not allowed.

    `length` is its description length.
    """
    language = stages.language
    [formula] = sample.formulas(tree)
    formula = formula and stages.search.normal(formula, cleared=True)
    if formula and formula.terms and language.dimensions is not None:
        formula = with_units(formula, language.dimensions)[0]
    if formula and (found := _found(formula, True, language, sample, length)):
        rows = np.zeros((min(len(sample.y), tuning.Sampling.ranked_rows), sample.columns[-1] + 1))
        rows[:, sample.columns] = sample.X[: len(rows)]
        old, new = evaluate(Trees.concatenate([tree, found.tree]), rows)
        if np.abs(new - old).max() <= tuning.Finding.rounding * np.ptp(old):
            return found
    prefix = tree.prefix(0)
    if language.dimensions is None and language.allows(prefix):
        return Found(tree, np.array([s == CONSTANT and not simple(v) for s, v in prefix]), length)
    return None


def _found(
    formula: Sum, wrong: bool, language: Language, sample: Sample, length: float
) -> Found | None:
    fitted: set[float] = set()

    def mark(number: float) -> float:
        """Move a fitted number by the least step, so that it is known again in the tree."""
        fitted.add(abs(moved := math.nextafter(number, 2 * number)))
        return moved

    def marked(node: Sum) -> Sum:
        terms = []
        for coefficient, factors, loose in node.terms:
            factors = tuple(
                f._replace(
                    base=f.base if isinstance(f.base, int) else marked(f.base),
                    power=mark(f.power) if f.fitted else f.power,
                )
                for f in factors
            )
            terms.append(Term(mark(coefficient) if loose else coefficient, factors, loose))
        return Sum(tuple(terms), node.function)

    formula = without_irrationals(formula) if wrong else formula
    if (prefix := language.written(marked(formula))) is None:
        return None
    flags = np.array([symbol == CONSTANT and abs(value) in fitted for symbol, value in prefix])
    return Found(sample.widened(Trees.from_prefixes([prefix])), flags, length)
