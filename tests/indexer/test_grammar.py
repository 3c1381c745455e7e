import pytest

import sratlas
from sratlas_core.hashing import canonical_hashes
from sratlas_indexer.canonical import canonical_forms
from sratlas_indexer.grammar import count_expressions, enumerate_space, enumerate_terms
from tests import oracles

COUNTS = {
    1: [8, 100, 1_002, 9_458, 84_693, 730_854, 6_108_346],
    2: [16, 354, 6_578, 114_560, 1_893_868, 30_084_219],
    3: [24, 762, 20_682, 524_910, 12_642_576],
}
TERMS = {1: [8, 64, 398, 2_240, 11_731, 58_335, 277_999], 3: [24, 462, 7_270, 103_015]}


@pytest.mark.parametrize("variables", COUNTS)
def test_counts_are_the_generating_functions(variables):
    for refs, count in enumerate(COUNTS[variables], 1):
        assert count_expressions(variables, refs) == count


@pytest.mark.parametrize("variables", TERMS)
def test_term_counts(variables):
    for refs, count in enumerate(TERMS[variables], 1):
        assert len(enumerate_terms(variables, refs)) == count


def test_terms_texts_are_those_of_their_trees():
    terms = enumerate_terms(3, 3)
    assert terms.texts == sratlas.to_text(terms.trees)


@pytest.mark.parametrize(("variables", "refs"), [(1, 5), (2, 4), (3, 3)])
def test_every_expression_has_its_own_hash(variables, refs):
    forms = canonical_forms(enumerate_space(variables, refs))
    assert len(forms.texts) == len(set(forms.hashes.tolist())) == COUNTS[variables][refs - 1]


@pytest.mark.parametrize(("variables", "refs"), [(1, 4), (2, 3)])
def test_the_expressions_are_those_of_a_naive_derivation(variables, refs):
    derived = canonical_hashes(sratlas.parse(oracles.grammar(variables, refs)))
    forms = canonical_forms(enumerate_space(variables, refs))
    assert sorted(derived.tolist()) == sorted(forms.hashes.tolist())
    assert (canonical_hashes(sratlas.parse(forms.texts)) == forms.hashes).all()
