"""Rewriting a formula for other scales and zeros of its columns."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sratlas
from sratlas.formulas.conversion import Conversion
from sratlas_search.inference.parametric import Parametric, Rows

SHAPES = "({} + {})", "({} - {})", "({}*{})", "({}/(9 + {}**2))", "-tanh({} - {})"
TEXTS = st.recursive(
    st.sampled_from(["x0", "x1", "x0**1.5", "sqrt(x1)", "2.5", "0.25"]),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    max_leaves=6,
)


def three(*values):
    return st.lists(st.sampled_from(values), min_size=3, max_size=3).map(np.array)


@given(TEXTS, three(1.0, 0.5, 3.0), three(0.0, 2.0))
def test_the_rewritten_formula_has_the_converted_values(text, factors, offsets):
    X, conversion = np.random.default_rng(0).uniform(1, 2, (5, 2)), Conversion(factors, offsets)
    model = Parametric(tuple(sratlas.parse(text).prefix(0)))
    converted = conversion.rows(Rows(X, conversion.undone(model).predict(X), np.ones(5)))
    assert model.predict(converted.X) == pytest.approx(converted.y, rel=1e-8, abs=1e-8)
