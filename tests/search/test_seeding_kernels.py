"""The parts of seeding, each against plain NumPy on random models."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import sratlas
from sratlas_core.trees import Trees
from sratlas_search.records import for_kernel
from sratlas_search.seeding import forms, functions, intervals, tape, tuning
from sratlas_search.seeding.fitting import fit
from sratlas_search.seeding.forms import Form, Term
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.sample import prepare
from sratlas_search.seeding.screening import survey
from sratlas_search.seeding.table import Table
from sratlas_search.seeding.writing import Writer

X = np.random.default_rng(0).uniform(0.2, 1.5, (60, 2))
DATA, BOX = X.T.copy(), np.array([[0.2, 1.5]] * 2)
SCALES = np.linspace(0.3, 1.5, len(X))
NUMPY = (np.positive, np.reciprocal, np.square, np.exp, np.log, np.sin, np.sqrt, np.tanh)


def _terms(factor):
    coefficient = st.sampled_from([1.0, 0.7, -0.4, 1.3])
    term = st.builds(Term, coefficient, st.lists(factor, min_size=1, max_size=2).map(tuple))
    return st.lists(term, min_size=1, max_size=2)


def _applied(factor):
    return st.builds(Form, st.integers(0, 7), st.sampled_from([0.0, 0.3, 2.0]), _terms(factor))


MODELS = st.builds(
    Form, st.just(0), st.just(0.5), _terms(st.recursive(st.integers(0, 1), _applied, max_leaves=4))
)


def values_of(form, rows=X):
    if not isinstance(form, Form):
        return rows[:, form]
    with np.errstate(all="ignore"):
        products = (
            c * np.prod([values_of(f, rows) for f in factors], axis=0)
            for c, factors, _ in form.terms
        )
        return NUMPY[form.function](form.bias + sum(products))


def program_of(form):
    return tape.program_of(form), np.array(form.values)


def defined_throughout(program, values, box):
    return intervals.defined_throughout(program, values, box, functions.compiled_functions().rules)


def test_what_the_search_needs_of_a_function_is_worked_out_from_its_values():
    def names(numbers):
        return {functions.FUNCTIONS[number] for number in numbers}

    assert names(functions.ODD) == {"inv", "sin", "tanh"}
    assert names(functions.GUARDED) == {"inv", "log", "sqrt"}
    assert names(functions.SCALE_FREE) == {"inv", "square", "log", "sqrt"}


def test_one_row_makes_a_function_searchable_and_part_of_the_grammar():
    script = """
from dataclasses import replace
import numpy as np
from sratlas_core.operator_row import Search
from sratlas_core.operators import OPERATORS

OPERATORS["atan"] = replace(OPERATORS["atan"], grammar=True, search=Search(1.5, 0.1, 2.0))

from sratlas_indexer.expressions.continuity import continuous
from sratlas_indexer.settings import Settings
from sratlas_proto.calls import CALLS
from sratlas_search.expressions.grammar import Grammar, enumerate_terms
from sratlas_search.expressions.library import Library
from sratlas_service.answers import answer

terms = enumerate_terms(Grammar(1, 1, Settings(functions=("atan",)).functions))
print(*np.array(terms.texts())[continuous(terms, np.array([[-1.0, 1.0]]))])
X = np.linspace(-3, 3, 80)[:, None]
y = np.arctan(2 * X[:, 0] + 1)
request = CALLS["SeedPopulation"].request(x=X, y=y, size=1, max_length=12, effort=0.3)
print(answer(request, {"library": Library.of(2, terms.own)})[0].text)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines() == ["x0 arctan(x0)", "arctan(2.0*x0 + 1.0)"]


@given(MODELS)
def test_values_and_derivatives(model):
    program, values = program_of(model)
    assume(defined_throughout(program, values, BOX) and np.abs(values_of(model)).max() < 50)
    record, jacobian = tape.new_tape(program, SCALES), np.empty((len(values), len(X)))
    tape.forward(program, values, DATA, len(X), record)
    np.testing.assert_allclose(record.outputs[-1], values_of(model), atol=1e-9)
    tape.backward(program, values, DATA, len(X), record, np.arange(len(values)), jacobian)
    for constant, step in enumerate(1e-30j * np.eye(len(values))):
        expected = values_of(model.with_values(iter(values + step))).imag / 1e-30
        np.testing.assert_allclose(jacobian[constant], SCALES * expected, rtol=1e-6, atol=1e-7)


@given(MODELS)
def test_a_model_that_passes_the_intervals_is_regular_on_a_fine_grid(model):
    assume(defined_throughout(*program_of(model), BOX))
    grid = np.stack(np.meshgrid(*[np.linspace(0.2, 1.5, 60)] * 2), axis=-1).reshape(-1, 2)
    for _, form in model.walk():
        outputs = values_of(form, grid)
        assert np.isfinite(outputs).all()
        assert form.function != functions.INV or len(set(np.sign(outputs))) == 1


@pytest.mark.parametrize(("bias", "defined"), [(1.05, True), (0.95, False)])
def test_intervals_are_halved_until_they_decide(bias, defined):
    divisor = Form(functions.INV, bias, [Term(1.0, (0, 0)), Term(-2.0, (0,))])
    assert defined_throughout(*program_of(Form(0, 0.0, [Term(1.0, (divisor,))])), BOX) == defined


@pytest.mark.parametrize(
    "options",
    [
        ("infix", None, 50, None),
        ("operon", None, 50, 99),
        ("infix", "add mul div exp log cos pow".split(), 50, 99),
    ],
)
@given(model=MODELS)
def test_written_trees_keep_the_values_and_the_promised_size(options, model):
    model = model.with_values(iter(model.values))  # forgets the sizes under other rules
    assume(defined_throughout(*program_of(model), BOX) and np.abs(values_of(model)).max() < 50)
    rules = Rules.of(*options)
    writer = Writer(rules)
    trees = rules.plain(Trees.from_prefixes([writer.prefix(model)]))
    np.testing.assert_allclose(sratlas.evaluate(trees, X)[0], values_of(model), atol=1e-8)
    assert trees.lengths[0] <= writer.size(model)[0] + 2 * model.values.count(1.0)


def test_fitting_recovers_inner_constants():
    y = 3 * np.sin(2.5 * X[:, 0] + 0.4) / (1 + X[:, 1])
    sample = prepare(Table.of(X, y), np.random.default_rng(0)).whole
    factors = (
        Form(functions.SIN, 0.1, [Term(2.0, (0,))]),
        Form(functions.INV, 3.0, [Term(1.1, (1,))]),
    )
    [fitted] = fit([forms.model(0.0, [Term(1.0, factors)])], sample, 50)
    assert fitted.exact
    np.testing.assert_allclose(fitted.values[:2], [0.4, 2.5])


def test_a_weighted_fit_is_that_of_weighted_least_squares():
    y = np.sin(3 * X[:, 0]) + X[:, 1]
    dataset = prepare(Table.of(X, y, 7 * SCALES**2), np.random.default_rng(0))
    [fitted] = fit([forms.model(0.0, [Term(1.0, (0,))])], dataset.whole, 0)
    intercept, slope = dataset.spread * fitted.values + [dataset.centre, 0]
    np.testing.assert_allclose([slope, intercept], np.polyfit(X[:, 0], y, 1, w=SCALES))
    misses = (y - slope * X[:, 0] - intercept) / dataset.spread
    assert fitted.training == pytest.approx(np.average(misses**2, weights=SCALES**2))


def test_screening_promises_the_gain_of_a_weighted_least_squares_fit():
    y = X[:, 0] * (1 + 0.5 * np.sin(5 * X[:, 1]))
    slope, intercept = np.polyfit(X[:, 0], y, 1, w=SCALES)
    program, values = program_of(forms.model(intercept, [Term(slope, (0,))]))
    entries = np.array([X[:, 1], np.sin(5 * X[:, 1]), np.cos(X[:, 0])], np.float32)
    tuned = for_kernel(tuning.Screening)
    found = survey(program, values, DATA, y, SCALES, entries, np.arange(4), np.full(3, 3), tuned)

    def error(*columns):
        design = np.column_stack([np.ones(len(X)), X[:, 0], *columns])
        return np.linalg.lstsq(design * SCALES[:, None], y * SCALES)[1][0]

    for site, weight in enumerate([1, X[:, 0]]):
        expected = [1 - error(weight * entry) / error() for entry in entries]
        np.testing.assert_allclose(found.gains[site], expected, atol=0.01)
