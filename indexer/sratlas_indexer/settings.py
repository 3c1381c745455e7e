"""What a build is asked for."""

import math
from dataclasses import dataclass

from sratlas_core.errors import InputError, unknown
from sratlas_core.operators import OPERATORS

FUNCTIONS = tuple(name for name, row in OPERATORS.items() if row.grammar)
"""Those that a grammar can have."""


@dataclass(frozen=True)
class Settings:
    variables: int = 1
    max_refs: int = 5
    """The most references to variables in one expression."""
    range: tuple[tuple[float, float], ...] = ((-5.0, 5.0),)
    """Where the variables are sampled: one range for all, or one each."""
    points: int = 100
    functions: tuple[str, ...] = ("exp", "log", "sin")
    powers: tuple[float, ...] = ()
    """The exponents that a sum of monomials can have."""
    drop_undefined: bool = False
    """Whether to keep only the expressions that are proven continuous throughout the range."""
    library_refs: int = 4
    """The most references in a term of the library, from which seeds are composed."""
    sample: int = 100_000
    """The map is drawn from this many phenotypes, and about as many are worked on at a time."""
    seed: int = 0

    def __post_init__(self) -> None:
        bounds = {
            "variables": (1, 1000),
            "max_refs": (1, 30),
            "library_refs": (1, 5),
            "points": (4, 2048),
            "sample": (1000, 2_000_000),
            "seed": (0, 2**31 - 1),
        }
        for name, (least, most) in bounds.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise InputError(f"{name} must be from {least:,} to {most:,}, not {value}")
        if len(self.range) not in (1, self.variables):
            raise InputError(
                f"there are {len(self.range)} ranges for {self.variables} variable(s); "
                "give one for all, or one for each"
            )
        for low, high in self.range:
            if not (low < high and math.isfinite(high - low)):
                raise InputError(f"a range must be finite and rise, not run from {low} to {high}")
        for name in self.functions:
            if name in ("square", "cube", "pow", "power", "powers"):
                raise InputError(f"{name} is not among the functions; use powers, such as 2,3")
            if name not in FUNCTIONS:
                raise InputError(unknown("function", name, FUNCTIONS))
        for power in self.powers:
            if power in (0, 1) or not abs(power) <= 100:
                raise InputError(f"a power must be from -100 to 100 but not 0 or 1, not {power:g}")
        # One spelling for each meaning, so that equal settings give equal atlases.
        for name, value in {
            "range": tuple((float(low), float(high)) for low, high in self.range),
            "functions": tuple(name for name in FUNCTIONS if name in self.functions),
            "powers": tuple(sorted(set(map(float, self.powers)))),
        }.items():
            object.__setattr__(self, name, value)
