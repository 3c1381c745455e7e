"""The stages of the seeding search, each by itself."""

import ast
import math
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sratlas_core.trees import Trees
from sratlas_search.expressions.library import Library
from sratlas_search.records import for_kernel
from sratlas_search.seeding import selection, tuning
from sratlas_search.seeding.breeding import Breeder, Brood, Candidate, loss, rated
from sratlas_search.seeding.dictionary import Supply
from sratlas_search.seeding.fitting import Fit, fit, predict
from sratlas_search.seeding.forms import Form, Term, model
from sratlas_search.seeding.functions import EXP, FUNCTIONS, INV, LOG, SIN
from sratlas_search.seeding.judging import verdict
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import prepare
from sratlas_search.seeding.search import Search
from sratlas_search.seeding.table import Table

X = np.random.default_rng(0).uniform(0.5, 2, (150, 3))
Y = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2])
DATASET = prepare(Table.of(X, Y), np.random.default_rng(0))
SAMPLE = DATASET.searched
RULES = Rules.of("infix", None, 30, None)


@pytest.fixture(scope="module")
def library():
    return Library.of(2, Trees.from_prefixes([]))


def drawn(library, rules=RULES, relevance=(1, 1, 1)):
    supply = Supply(library, rules, SAMPLE)
    return supply.draw(400, np.array(relevance, float), np.random.default_rng(0))


def column(number):
    return Term(0.5, (number,))


def applied(function, number, bias=0.3):
    return Term(0.5, (Form(function, bias, [Term(1.5, (number,))]),))


def unfitted(form, error=0.0):
    return Fit(form, np.array(form.values), error, error, 0.0)


def outputs(form):
    return predict(unfitted(form), SAMPLE.data)[: len(SAMPLE.y)]


def functions_in(forms):
    return {FUNCTIONS[function] for form in forms for function in form.functions} - {""}


def moves_from(library, terms, rules=RULES):
    """Return a fitted parent, its moves, its survey and the dictionary."""
    breeder, dictionary = Breeder(SAMPLE, rules), drawn(library, rules)
    [fitted] = fit([model(0.0, terms)], SAMPLE, 30)
    parent = fitted.model()
    return parent, *breeder._survey(parent, dictionary, random.Random(0), 30, Brood()), dictionary


def test_a_dictionarys_outputs_are_those_of_its_terms(library):
    dictionary = drawn(library)
    assert len(dictionary.entries) > 200
    assert (np.diff(dictionary.lengths) >= 0).all()
    for which, (mean, deviation, *_) in enumerate(dictionary.moments):
        values = outputs(model(0.0, [dictionary.term(which)]))
        np.testing.assert_allclose((values - mean) / deviation, dictionary.units[which], atol=1e-4)
    np.testing.assert_allclose(dictionary.units.std(axis=1), 1, atol=1e-4)


def test_a_dictionary_holds_only_what_the_engine_can_write(library):
    def functions(operators):
        dictionary = drawn(library, Rules.of("infix", operators, 30, None))
        terms = map(dictionary.term, range(len(dictionary.entries)))
        return functions_in(model(0.0, [term]) for term in terms) - {"square"}

    assert functions(["add", "mul"]) == set()
    assert functions(["add", "mul", "div", "exp"]) == {"inv", "exp"}


def test_every_column_is_drawn_alone_and_relevant_ones_most(library):
    dictionary = drawn(library, relevance=(1, 1, 30))
    columns = dictionary.affine[dictionary.scalings[:, 0], 0].astype(int)
    assert set(columns[dictionary.entries == 0]) == {0, 1, 2}
    assert np.mean(columns == 2) > 0.7


def test_growing_at_the_most_promising_site_lowers_the_error(library):
    parent, moves, survey, dictionary = moves_from(library, [column(0), column(1)])
    site, band = np.unravel_index(survey.gains.argmax(), survey.gains.shape)
    before, *after = fit([parent, *moves.grown(dictionary, site, band)], SAMPLE, 30)
    promised = before.training * (1 - survey.gains[site, band])
    assert min(child.training for child in after) < 1.1 * promised < before.training


def test_pruning_drops_each_term_factor_and_function_in_turn(library):
    _, moves, *_ = moves_from(library, [Term(0.5, (0, 1)), applied(SIN, 2)])

    def shape(form):
        products = (term.factors for term in form.terms)
        return {tuple("sin" if isinstance(f, Form) else f for f in p) for p in products}

    shapes = [shape(move()) for move in moves.pruned()]
    for expected in [{(0, 1)}, {("sin",)}, {(0,), ("sin",)}, {(1,), ("sin",)}, {(0, 1), (2,)}]:
        assert expected in shapes


def test_a_bent_child_starts_near_its_parent_with_the_engines_functions(library):
    rules = Rules.of("infix", ["add", "mul", "log", "tanh"], 30, None)
    parent, moves, *_ = moves_from(library, [column(0), column(2)], rules)
    children = [move() for move in moves.bent()]
    assert functions_in(children) == {"log", "tanh", "square"}
    for child in children:
        assert np.corrcoef(outputs(child), outputs(parent))[0, 1] > 0.9


def test_children_keep_to_the_limits_and_improve_on_their_parent(library):
    rules = Rules.of("infix", None, 12, 6)
    breeder, dictionary = Breeder(SAMPLE, rules), drawn(library, rules)
    [parent] = breeder.adopt([model(0.0, [column(2)])])
    brood = breeder.breed(parent, dictionary, random.Random(0))
    assert brood.work > sum(child.fit.work for child in brood.children) > 0
    for child in brood.children:
        length, depth = breeder.writer.size(child.fit.form)
        assert child.length == length <= 12 + tuning.Breeding.spare_nodes
        assert depth <= 6
    assert min(child.penalised_loss for child in brood.children) < parent.penalised_loss - 0.5


def test_an_exact_parent_is_not_grown(library):
    breeder = Breeder(SAMPLE, RULES)
    [parent] = breeder.adopt([model(0.0, [Term(0.5, (0, 1)), applied(SIN, 2), column(0)])])
    exact = replace(parent, fit=replace(parent.fit, training=0.0))

    def new_terms(candidate):
        brood = breeder.breed(candidate, drawn(library), random.Random(0))
        return {entry for child in brood.children for entry in child.fit.form.entries()}

    assert new_terms(replace(parent, fit=replace(parent.fit, training=0.1)))
    assert not new_terms(exact)


def test_a_fit_that_trails_the_incumbent_is_given_up_early():
    form = model(0.0, [applied(EXP, 0), applied(LOG, 1), applied(SIN, 2)])
    [patient], [hasty] = (fit([form], SAMPLE, 30, np.array([bar])) for bar in (np.inf, 1e-300))
    assert hasty.work < patient.work
    assert hasty.training >= patient.training


def test_a_model_with_a_pole_among_the_rows_is_rejected():
    forms = [model(0.0, [applied(INV, 0, bias)]) for bias in (-1.5, 0.3)]
    assert [math.isfinite(fitted.error) for fitted in fit(forms, SAMPLE, 0)] == [False, True]


def test_the_expected_error_is_at_least_that_of_leaving_each_row_out():
    [fitted] = fit([model(0.0, [column(0), column(1), column(2)])], SAMPLE, 0)
    design, y = np.column_stack([np.ones(len(SAMPLE.y)), SAMPLE.rows.T]), SAMPLE.y
    misses = [
        y[row] - design[row] @ np.linalg.lstsq(np.delete(design, row, 0), np.delete(y, row))[0]
        for row in range(len(y))
    ]
    left_out = np.mean(np.square(misses))
    assert fitted.training < left_out <= fitted.error * (1 + 1e-9) < 1.1 * left_out


def test_the_rating_charges_for_error_length_and_sines():
    def rating(term, error=0.1, length=10, rows=100):
        return rated(unfitted(model(0.0, [term]), error), length, rows).penalised_loss

    plain = rating(column(0))
    assert rating(column(0), error=0.05) == pytest.approx(plain - math.log(2), abs=1e-4)
    assert rating(column(0), rows=1000) < plain < rating(column(0), length=11)
    assert plain < rating(applied(LOG, 0)) < rating(applied(SIN, 0))


def test_the_last_digits_of_a_fit_count_for_less():
    assert loss(1e-2) - loss(1e-4) > 2 * (loss(1e-12) - loss(1e-14)) > 0
    assert math.isfinite(loss(0.0))


def test_the_search_finds_a_formula_and_ranks_it_first(library):
    search = Search(
        Supply(library, RULES, SAMPLE), Breeder(SAMPLE, RULES), np.random.default_rng(0)
    )
    while search.spent < 0.3 and not search.ended:
        search.advance()
    losses = [candidate.penalised_loss for candidate in search.ranked]
    assert losses == sorted(losses)
    assert search.ranked[0].fit.exact


def test_lengths_take_turns():
    ranked = [Candidate(None, length, place) for place, length in enumerate([9, 9, 5, 9, 5, 3])]
    assert [c.penalised_loss for c in selection.by_turns(ranked)] == [0, 2, 5, 1, 4, 3]


def test_the_front_holds_the_models_that_nothing_as_short_beats():
    generator = np.random.default_rng(0)
    lengths, r2 = generator.integers(1, 12, 60), generator.random(60)
    expected = [not ((lengths <= n) & (r2 > r)).any() for n, r in zip(lengths, r2, strict=True)]
    assert selection.front(lengths.tolist(), r2.tolist()).tolist() == expected


def test_a_new_structure_is_chosen_before_a_slightly_better_copy():
    taken = model(0.0, [Term(0.5, (0, 1)), applied(SIN, 2)])
    other = model(0.0, [applied(EXP, 0)])
    pool = [unfitted(taken, 0.1), unfitted(other, 0.2), unfitted(other, 0.3), unfitted(taken, 0.4)]
    assert selection.diverse([unfitted(taken)], pool, 2, np.random.default_rng(0)) == [1, 0]


def test_a_finalist_that_fails_on_the_held_out_rows_falls_back():
    [candidate] = Breeder(SAMPLE, RULES).adopt([model(0.0, [column(0), column(2)])])
    misleading = replace(DATASET, held_out=replace(DATASET.held_out, y=-DATASET.held_out.y))
    usual, worse = (verdict(candidate, candidate.fit, d) for d in (DATASET, misleading))
    assert worse.penalised_loss > usual.penalised_loss + 0.3


def test_retuning_neither_recompiles_kernels_nor_leaves_them_stale():
    """The docstring of `tuning` gives the two rules."""
    kernels = 0
    for path in Path(tuning.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            assert not (isinstance(node, ast.ImportFrom) and node.module == tuning.__name__), path
            if any("kernel" in ast.unparse(d) for d in getattr(node, "decorator_list", ())):
                kernels += 1
                inside = (part for statement in node.body for part in ast.walk(statement))
                assert "tuning" not in {getattr(part, "id", "") for part in inside}, node.name
    assert kernels > 5
    assert for_kernel(tuning.Fitting).retries == tuning.Fitting.retries
