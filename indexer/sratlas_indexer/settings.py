"""What a build is asked for."""

import math
from dataclasses import dataclass

from sratlas_core.errors import InputError


@dataclass(frozen=True)
class Settings:
    variables: int = 1
    max_refs: int = 5
    """The most references to variables in one expression."""
    range: tuple[float, float] = (-5.0, 5.0)
    """Where each variable is sampled."""
    points: int = 100
    seed: int = 0
    library_refs: int = 4
    """The most references in a term of the library, from which seeds are composed."""

    def __post_init__(self) -> None:
        bounds = {
            "variables": (1, 1000),
            "max_refs": (1, 30),
            "library_refs": (1, 5),
            "points": (4, 2048),
            "seed": (0, 2**31 - 1),
        }
        for name, (least, most) in bounds.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise InputError(f"{name} must be from {least} to {most:,}, not {value}")
        low, high = self.range
        if not (low < high and math.isfinite(high - low)):
            raise InputError(f"the range must be finite and rise, not run from {low} to {high}")
