"""What `AtlasRegressor` passes to an engine's module, and what it gets back."""

from dataclasses import dataclass

from sratlas_core.trees import Trees
from sratlas_proto.results import Hits, Seeds


@dataclass(frozen=True)
class FitOptions:
    """The options of `AtlasRegressor`, after they have been checked."""

    seed_fraction: float
    diversity: float | None
    """The weight of distance in selection. With None, the engine's module chooses it."""
    mode: str
    nearest: bool
    max_length: int | None
    effort: float
    random_state: int
    reseed_every: int | None
    """The generations between new seeds, or 0 for none. With None, the engine's module chooses."""
    refine: bool


@dataclass(frozen=True)
class FitResult:
    """The best model of a fit, its seeds, and the matches of each generation."""

    model: Trees
    seeds: Seeds | None
    hits: list[Hits]
