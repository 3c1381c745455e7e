import numpy as np
import pytest

import sratlas
from sratlas_core.hashing import canonical_hashes
from sratlas_indexer.expressions.continuity import continuous
from sratlas_indexer.settings import FUNCTIONS
from sratlas_search.expressions.grammar import (
    Grammar,
    count_multisets,
    count_terms,
    enumerate_terms,
)
from sratlas_search.expressions.space import Space
from tests import oracles

COUNTS = {
    1: [8, 100, 1_002, 9_458, 84_693, 730_854, 6_108_346],
    2: [16, 354, 6_578, 114_560, 1_893_868, 30_084_219],
    3: [24, 762, 20_682, 524_910, 12_642_576],
}
TERMS = {1: [8, 64, 398, 2_240, 11_731, 58_335, 277_999], 3: [24, 462, 7_270, 103_015]}


def space_of(settings):
    return Space.of(enumerate_terms(settings), settings.max_refs)


@pytest.mark.parametrize("variables", COUNTS)
def test_counts_are_the_generating_functions(variables):
    for refs, count in enumerate(COUNTS[variables], 1):
        assert sum(count_multisets(count_terms(Grammar(variables, refs)))) == count


@pytest.mark.parametrize("variables", TERMS)
def test_term_counts(variables):
    for refs, count in enumerate(TERMS[variables], 1):
        assert len(enumerate_terms(Grammar(variables, refs))) == count


def test_terms_texts_are_those_of_their_trees():
    terms = enumerate_terms(Grammar(2, 3, powers=(2, -0.5)))
    assert terms.texts() == sratlas.to_text(terms.trees(np.arange(len(terms))))


@pytest.mark.parametrize(("variables", "refs"), [(1, 6), (2, 4), (3, 3)])
def test_every_expression_has_its_own_hash(variables, refs):
    space = space_of(Grammar(variables, refs))
    assert len(np.unique(space.hashes(space.sums(np.arange(len(space)))))) == len(space)
    assert len(space) == COUNTS[variables][refs - 1]


@pytest.mark.parametrize(
    "settings",
    [
        Grammar(1, 4),
        Grammar(2, 3),
        Grammar(1, 3, functions=FUNCTIONS, powers=(3, -0.5)),
        Grammar(2, 5, functions=()),
    ],
)
def test_the_expressions_are_those_of_a_naive_derivation(settings):
    derived = canonical_hashes(sratlas.parse(oracles.grammar(settings)))
    space = space_of(settings)
    sums = space.sums(np.arange(len(space)))
    assert len(space) == sum(count_multisets(count_terms(settings)))
    assert sorted(derived.tolist()) == sorted(space.hashes(sums).tolist())
    trees = sratlas.parse(space.texts(sums))
    assert (canonical_hashes(trees) == space.hashes(sums)).all()
    assert (np.diff(trees.lengths) >= 0).all()


@pytest.mark.parametrize("box", [(-5, 5), (0, 4), (0.3, 2.5)])
def test_terms_are_kept_just_if_a_fine_grid_shows_no_break(box):
    terms = enumerate_terms(Grammar(1, 2, functions=FUNCTIONS, powers=(2, -1)))
    X = np.linspace(*box, 4001)[:, None]

    def smooth(text):
        """A divisor has a zero where it changes sign, or dips to nothing between larger values."""
        for divisor in oracles.divisors(text):
            values = oracles.numpy_values(divisor, X)
            if len(set(np.sign(values))) > 1 or np.abs(values).min() < 1e-5 * min(
                1, abs(values).max()
            ):
                return False
            if not np.isfinite(values).all():
                return False
        return bool(np.isfinite(oracles.numpy_values(text, X)).all())

    expected = np.array([smooth(text) for text in terms.texts()])
    proven = continuous(terms, np.array([box], float))
    assert 0.1 < expected.mean() < 0.95
    assert (proven == expected).mean() > 0.995
    kept = sratlas.evaluate(terms.trees(np.flatnonzero(proven)), X)
    assert np.isfinite(kept).all()
