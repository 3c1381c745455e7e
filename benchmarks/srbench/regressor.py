"""sratlas as a method of SRBench, which copies this file and looks for these names in it."""

from typing import Any

import sympy

from sratlas import FormulaRegressor

MOST_MODELS = 100
"""The largest population that SRBench takes."""

est = FormulaRegressor()
hyper_params: list[dict[str, Any]] = [{}]
eval_kwargs = {"scale_x": False, "scale_y": False, "test_params": {"effort": 0.05}}
"""Scaling would hide the form of a law, and the search does not need it."""


def get_population(est: FormulaRegressor) -> list[Any]:
    """Return the front. Each formula has `predict`, and works with `model` and `complexity`."""
    return list(est.front_)[:MOST_MODELS]


def get_best_solution(est: Any) -> Any:
    return getattr(est, "formula_", est)


def complexity(est: Any) -> int:
    return get_best_solution(est).size


def model(est: Any, X: Any = None) -> str:
    """Return the formula as SymPy writes it, in the names of X's columns if it has any."""
    formula = get_best_solution(est)
    fitted = map(sympy.Symbol, formula.model.inputs.names)
    given = (sympy.Symbol(str(name)) for name in getattr(X, "columns", ()))
    return str(formula.to_sympy().xreplace(dict(zip(fitted, given, strict=False))))
