"""A map of the symbolic-regression search space, for GP engines to ask while they run."""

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
    from sratlas.formulas.regressor import FormulaRegressor

__all__ = [
    "AccessError",
    "Atlas",
    "Blocks",
    "BusyError",
    "Climbs",
    "DeadlineError",
    "Duplicates",
    "FormulaRegressor",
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


def __getattr__(name: str) -> Any:
    """Import the estimator when it is first used, since scikit-learn takes a second to load."""
    if name != "FormulaRegressor":
        raise AttributeError(f"module 'sratlas' has no attribute {name!r}")
    from sratlas.formulas.regressor import FormulaRegressor

    return FormulaRegressor
