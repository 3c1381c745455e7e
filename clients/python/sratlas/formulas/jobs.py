"""Checking what the user gave, for every target, before any search begins."""

from dataclasses import dataclass, replace

import numpy as np

from sratlas.formulas.data import Data
from sratlas.formulas.inputs import Inputs
from sratlas.formulas.options import Options, texts
from sratlas.formulas.rows import Table, Usable, split, usable
from sratlas.formulas.searching import Searcher
from sratlas.formulas.units import Units, check_names
from sratlas_core.arrays import F64
from sratlas_core.errors import InputError


@dataclass(frozen=True)
class Given:
    """A user's table."""

    inputs: Data
    """It may also hold the columns of uncertainties."""
    targets: Data
    weights: F64 | None = None


@dataclass(frozen=True)
class Job:
    """The work for one target."""

    table: Table
    searcher: Searcher
    fitted: Usable
    tested: Usable | None
    notes: list[str]


def jobs_for(given: Given, test: Given | None, options: Options) -> list[Job]:
    targets, apart = given.targets.names, texts("uncertainty", options.uncertainty)
    if apart and len(apart) != len(targets):
        raise InputError(f"name one column of uncertainties for each of the {len(targets)} targets")
    if test and options.test_last is not None:
        raise InputError("give either a test table or test_last, not both")
    if test and len(test.targets.names) != len(targets):
        raise InputError(f"the test table has {len(test.targets.names)} of {len(targets)} targets")
    inputs, notes = Inputs.of(given.inputs, apart, texts("categories", options.categories))
    if options.units is not None:
        check_names(options.units, [*given.inputs.names, *targets])
    jobs, drop = [], options.missing == "drop"
    for at, target in enumerate(targets):
        units = None if options.units is None else Units.of(options.units, inputs, target)
        errors = apart[at] if apart else None
        table = Table(given.inputs, target, given.targets.column(target), given.weights, errors)
        fitted, tested = usable(table, inputs, drop), None
        if options.test_last is not None:
            fitted, tested = split(fitted, options.test_last)
        elif test:
            own = target if target in test.targets.names else test.targets.names[at]
            tested = _test_rows(test, own, errors, inputs, drop, fitted)
        jobs.append(Job(table, Searcher(inputs, options, units), fitted, tested, notes))
    return jobs


def _test_rows(
    test: Given, target: str, errors: str | None, inputs: Inputs, drop: bool, fitted: Usable
) -> Usable:
    """Test rows that have no weights of their own count as typical rows of the fit."""
    try:
        data = inputs.matched(test.inputs, inputs.used)
        errors = errors if errors in data.names else None
        table = Table(data, target, test.targets.column(target), test.weights, errors)
        tested = usable(table, inputs, drop)
    except InputError as error:
        raise InputError(f"in the test table, {error}") from None
    if errors is None and test.weights is None:
        typical = np.full(len(tested.places), 1 / np.mean(1 / fitted.rows.weights))
        return replace(tested, rows=tested.rows._replace(weights=typical))
    return tested
