"""What `AtlasRegressor` asks of an engine's module, and what it gets back."""

from dataclasses import dataclass

from sratlas_core.trees import Trees
from sratlas_service.results import Hits, Seeds


@dataclass(frozen=True)
class Plan:
    seed_fraction: float
    diversity: float | None
    """None leaves the weight to the engine's module."""
    mode: str
    nearest: bool
    max_length: int | None
    effort: float
    random_state: int


@dataclass(frozen=True)
class Run:
    model: Trees
    seeds: Seeds | None
    hits: list[Hits]
