"""The models that one search meets."""

import numpy as np
import pytest

import sratlas
from sratlas_core.trees import Trees
from sratlas_search.expressions.library import Library
from sratlas_search.seeding.fitting import predict
from sratlas_search.seeding.quick_writing import quick_prefix
from sratlas_search.seeding.rules import Rules
from sratlas_search.seeding.running import Run
from sratlas_search.seeding.seeds import seed_population
from sratlas_search.seeding.survey_models import fitted_models
from sratlas_search.seeding.table import Table
from tests import oracles

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(1, 3, (150, 4)) * [1, 0, 100, 1] + [0, 7, 0, 1e4]
Y = 50 * np.sin(X[:, 0] * X[:, 2] / 200) + 30 / (X[:, 3] - 1e4) + 1000 + RANDOM.normal(size=150)
OPTIONS = {"effort": 0.08, "random_state": 4}


@pytest.fixture(scope="module")
def library():
    return Library.of(2, Trees.from_prefixes([]))


@pytest.fixture(scope="module")
def found(library):
    return fitted_models(library, X, Y, count=5000, seeds=40, **OPTIONS)


def r2_of(trees):
    outputs = np.array([oracles.numpy_values(text, X) for text in sratlas.to_text(trees)])
    return 1 - ((outputs - Y) ** 2).mean(axis=1) / Y.var()


def test_the_seeds_come_first(library, found):
    limits = {"max_length": 50, "max_depth": None, "operators": None, "dialect": "infix"}
    seeds = seed_population(
        library, X, Y, size=40, start=Trees.from_prefixes([]), **limits, **OPTIONS
    )
    assert sratlas.to_text(found.trees[: found.seeds]) == [seed.text for seed in seeds]


def test_the_models_are_distinct_fitted_and_of_every_quality(found):
    r2 = r2_of(found.trees)
    assert len(set(sratlas.to_text(found.trees))) == len(r2) > 500
    assert np.mean(r2 < -1) < 0.005  # a few do badly on the rows that the search held out
    assert np.mean(r2 > 0) > 0.95
    assert np.histogram(r2, 4, (0, 1))[0].min() > 5


def test_a_small_count_keeps_the_seeds_and_the_spread(library, found):
    few = fitted_models(library, X, Y, count=200, seeds=40, **OPTIONS)
    assert 190 < len(few.trees) <= 200
    assert sratlas.to_text(few.trees) == sratlas.to_text(found.trees[: len(few.trees)])
    assert np.histogram(r2_of(few.trees), 4, (0, 1))[0].min() > 5


def test_the_quick_writer_keeps_every_models_outputs(library):
    met, rules = [], Rules.of("infix", None, 50, None)
    random = np.random.default_rng(4)
    run = Run(library, Table.of(X, Y), rules, random, met.append)
    run.spend(0.08)
    dataset = run.dataset
    trees = Trees.from_prefixes(quick_prefix(candidate.fit, dataset) for candidate in met)
    expected = [predict(candidate.fit, dataset.whole.data)[: len(Y)] for candidate in met]
    outputs = (sratlas.evaluate(trees, X[:, dataset.columns]) - dataset.centre) / dataset.spread
    tame = [np.abs(candidate.fit.values).max() < 1e20 for candidate in met]  # see `_faithful`
    np.testing.assert_allclose(outputs[tame], np.array(expected)[tame], atol=1e-6)
    assert np.mean(tame) > 0.95
    assert trees.lengths.sum() < 1.1 * sum(candidate.length for candidate in met)
