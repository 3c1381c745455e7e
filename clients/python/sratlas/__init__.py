"""A map of the symbolic-regression search space, for GP engines to ask while they run."""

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

__all__ = [
    "AccessError",
    "Atlas",
    "Blocks",
    "BusyError",
    "Climbs",
    "DeadlineError",
    "Duplicates",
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
