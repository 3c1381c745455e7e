"""A map of the symbolic-regression search space, for GP engines to ask while they run."""

import importlib
from typing import TYPE_CHECKING, Any

from sratlas.atlas import Atlas
from sratlas.expressions import evaluate, measure, to_text
from sratlas.opening import connect, open
from sratlas_core.errors import (
    AccessError,
    BusyError,
    DeadlineError,
    InputError,
    LimitError,
    ParseError,
    SratlasError,
    StoreError,
    UnavailableError,
)
from sratlas_core.parse import parse
from sratlas_core.trees import Trees
from sratlas_proto.results import (
    Blocks,
    Climbs,
    Duplicates,
    Hits,
    Info,
    Models,
    Ranking,
    Refined,
    RunList,
    RunSummary,
    Seed,
    Seeds,
    Subtrees,
)

if TYPE_CHECKING:
    from sratlas.formulas.formula import Constant, Formula
    from sratlas.formulas.front import Front
    from sratlas.formulas.regressor import FormulaRegressor

__all__ = [
    "AccessError",
    "Atlas",
    "Blocks",
    "BusyError",
    "Climbs",
    "Constant",
    "DeadlineError",
    "Duplicates",
    "Formula",
    "FormulaRegressor",
    "Front",
    "Hits",
    "Info",
    "InputError",
    "LimitError",
    "Models",
    "ParseError",
    "Ranking",
    "Refined",
    "RunList",
    "RunSummary",
    "Seed",
    "Seeds",
    "SratlasError",
    "StoreError",
    "Subtrees",
    "Trees",
    "UnavailableError",
    "connect",
    "evaluate",
    "measure",
    "open",
    "parse",
    "to_text",
]

_FORMULAS = {
    "Constant": "formula", "Formula": "formula", "Front": "front", "FormulaRegressor": "regressor",
}  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import the estimator when it is first used, since scikit-learn takes a second to load."""
    if name not in _FORMULAS:
        raise AttributeError(f"module 'sratlas' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sratlas.formulas.{_FORMULAS[name]}"), name)
