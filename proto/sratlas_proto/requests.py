"""The requests, checked as they are made. `atlas.proto` explains each field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, Array
from sratlas_core.data import as_rows, as_target, numbers
from sratlas_core.dialects import dialect_named
from sratlas_core.errors import InputError, unknown
from sratlas_core.parse import parse
from sratlas_core.trees import MODES, Trees

MOST = 2**31 - 1


def _whole(name: str, value: Any, least: int = 1, most: int = MOST) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def _effort(value: Any, most: int) -> float:
    if not (isinstance(value, Real) and 0 < float(value) <= most):
        raise InputError(f"effort must be above 0 and at most {most:,}, not {value!r}")
    return float(value)


def _columns(columns: Any, x: F64 | None) -> tuple[int, ...] | None:
    if columns is None:
        return None
    if x is None:
        raise InputError("columns says which of X's columns to use, so it needs X")
    if not len(columns):
        raise InputError("columns is empty")
    return tuple(_whole("a column", column, 0, x.shape[1] - 1) for column in columns)


def _run_name(name: Any) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise InputError(f"a run's name must be one line of text, not {name!r:.60}")
    limits.RUN_NAME.check(len(name))


@dataclass
class Population:
    trees: Trees | None = None
    texts: Sequence[str] = ()
    dialect: str = "infix"
    variables: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.trees is not None and self.texts:
            raise InputError("give the population as trees or as texts, not both")
        dialect_named(self.dialect)
        limits.TREES.check(len(self.texts))
        limits.CHARACTERS.check(sum(map(len, self.texts)))
        limits.COLUMNS.check(len(self.variables or ()))

    @property
    def size(self) -> int:
        return len(self.texts if self.trees is None else self.trees)

    def read(self) -> Trees:
        if self.trees is not None:
            return self.trees
        return parse(self.texts, self.dialect, self.variables, strict=False)


@dataclass
class InfoRequest:
    pass


@dataclass
class NearestRequest:
    population: Population | None = None
    outputs: Array | None = None
    x: F64 | None = None
    columns: Sequence[int] | None = None
    k: int = 1
    signed: bool = False
    run: str = ""
    generation: int = 0
    y: F64 | None = None
    effort: float = 1.0
    impute: bool | None = None

    def __post_init__(self) -> None:
        self.effort = _effort(self.effort, 1)
        self.impute = None if self.impute is None else bool(self.impute)
        self.x = None if self.x is None else as_rows(self.x)
        self.columns = _columns(self.columns, self.x)
        self.k, self.signed = _whole("k", self.k), bool(self.signed)
        limits.NEIGHBOURS.check(self.k)
        self.generation = _whole("generation", self.generation, 0)
        if self.run != "":
            _run_name(self.run)
            if self.x is None:
                raise InputError("a run is compared on its training rows, so it needs X")
            if self.impute:
                raise InputError(
                    "a run's clusters are ranked without imputing, so leave impute out"
                )
            self.y = None if self.y is None else as_target(self.y, len(self.x))
        elif self.y is not None or self.generation:
            raise InputError("y and generation describe a run, so run must give it a name")
        if self.outputs is None:
            limits.MATCHES.check(self.population.size * self.k if self.population else 0)
            return
        if self.population is not None:
            raise InputError("give a population or its outputs, not both")
        if self.x is None:
            raise InputError(
                "outputs need X, the rows they were computed on (such as atlas.inputs)"
            )
        outputs = numbers(self.outputs, "outputs")
        self.outputs = outputs[None] if outputs.ndim == 1 else outputs
        if self.outputs.shape[1:] != (len(self.x),):
            raise InputError(
                f"outputs have the shape {outputs.shape}, but X has {len(self.x):,} rows; "
                "give one row of outputs for each individual"
            )
        limits.TREES.check(len(self.outputs))
        limits.MATCHES.check(len(self.outputs) * self.k)


@dataclass
class _TargetRequest:
    x: F64
    y: F64

    def __post_init__(self) -> None:
        self.x = as_rows(self.x)
        self.y = as_target(self.y, len(self.x))
        if len(self.x) < 3:
            raise InputError(f"any curve fits {len(self.x)} row(s); give at least 3")


@dataclass
class RankClustersRequest(_TargetRequest):
    columns: Sequence[int] | None = None
    top: int = 20
    members: int = 3
    impute: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.columns = _columns(self.columns, self.x)
        self.top, self.impute = _whole("top", self.top), bool(self.impute)
        self.members = _whole("members", self.members, most=limits.NEIGHBOURS.most)


@dataclass
class ClimbRequest(_TargetRequest):
    columns: Sequence[int] | None = None
    climbs: int = 20
    starts: Sequence[int] | None = None
    patience: int = 0
    random_state: int = 0
    impute: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.columns, self.climbs = _columns(self.columns, self.x), _whole("starts", self.climbs)
        if self.starts is not None:
            self.starts = [_whole("a start", start, 0) for start in self.starts]
            self.climbs = _whole("the number of starts", len(self.starts))
        self.patience = _whole("patience", self.patience, 0)
        limits.CLIMBS.check(self.climbs * (self.patience + 10))
        self.random_state = _whole("random_state", self.random_state, 0, 2**64 - 1)


@dataclass
class SeedPopulationRequest(_TargetRequest):
    size: int = 500
    max_length: int = 50
    max_depth: int | None = None
    operators: Sequence[str] | None = None
    dialect: str = "infix"
    random_state: int = 0
    effort: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.size = _whole("size", self.size)
        limits.SEEDS.check(self.size)
        self.max_length = _whole("max_length", self.max_length)
        self.max_depth = None if self.max_depth is None else _whole("max_depth", self.max_depth)
        self.random_state = _whole("random_state", self.random_state, 0, 2**64 - 1)
        self.effort = _effort(self.effort, 1000)
        dialect_named(self.dialect)
        if self.operators is not None:
            if isinstance(self.operators, str) or not len(self.operators):
                raise InputError("operators must be a list of names, such as ['add', 'mul', 'sin']")
            self.operators = [str(name) for name in self.operators]


@dataclass
class _TreesRequest:
    population: Population
    mode: str = "structural"

    def __post_init__(self) -> None:
        self.population = self.population or Population()
        if self.mode not in MODES:
            raise InputError(unknown("mode", self.mode, MODES))


class _DistanceRequest(_TreesRequest):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode == "structural" and (trees := self.population.trees):
            ones = np.broadcast_to(1.0, trees.values.shape)  # no room, here or on the wire
            self.population = replace(self.population, trees=replace(trees, values=ones))


class DistanceMatrixRequest(_DistanceRequest):
    def __post_init__(self) -> None:
        super().__post_init__()
        limits.MATRIX_TREES.check(self.population.size)


class MeanDistanceRequest(_DistanceRequest):
    pass


@dataclass
class FrequentSubtreesRequest(_TreesRequest):
    top: int = 20
    min_length: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.top, self.min_length = _whole("top", self.top), _whole("min_length", self.min_length)


@dataclass
class DuplicatesRequest(_TreesRequest):
    mode: str = "hybrid"


@dataclass
class ListRunsRequest:
    pass


@dataclass
class _RunRequest:
    run: str

    def __post_init__(self) -> None:
        _run_name(self.run)


class RunSummaryRequest(_RunRequest):
    pass


class DeleteRunRequest(_RunRequest):
    pass
