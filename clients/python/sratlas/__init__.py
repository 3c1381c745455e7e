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
    Climbs,
    Duplicates,
    Hits,
    Info,
    Ranking,
    RunList,
    RunSummary,
    Seed,
    Seeds,
    Subtrees,
)

__all__ = [
    "AccessError",
    "Atlas",
    "BusyError",
    "Climbs",
    "DeadlineError",
    "Duplicates",
    "Hits",
    "Info",
    "InputError",
    "LimitError",
    "ParseError",
    "Ranking",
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
