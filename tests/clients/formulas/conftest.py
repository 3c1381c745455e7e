import numpy as np
import pandas as pd
import pytest

import sratlas
from sratlas_core.trees import Kind
from sratlas_search.finding import find
from sratlas_search.finding.findings import Findings, Found


@pytest.fixture
def lab():
    """Rates that saturate at 6 or 10 by the enzyme, with error bars, two gaps and a wild row."""
    random = np.random.default_rng(1)
    substrate = np.exp(random.uniform(-1.5, 3, 60))
    enzyme, error = random.choice(["mutant", "wild type"], 60), random.choice([0.1, 0.1, 1], 60)
    rate = np.where(enzyme == "mutant", 6, 10) * substrate / (2.5 + substrate)
    table = pd.DataFrame({"s (mM)": substrate, "enzyme": enzyme, "error": error})
    table["rate"] = rate + error * random.standard_normal(60)
    table.loc[17, "rate"], table.loc[5, "s (mM)"], table.loc[30, "enzyme"] = 400, np.nan, None
    return table


@pytest.fixture
def scripted(monkeypatch):
    """Put a search in place that returns the given formulas, and list the calls that it gets.

    A number in them counts as fitted, unless it is among the `exact` ones.
    """

    def script(*texts, chosen=-1, exact=(), relative=False, wild=None, during=None):
        calls = []

        def search(X, y, weights, knowledge, *, effort, random_state, progress):
            calls.append({"X": X, "y": y, "weights": weights, "knowledge": knowledge})
            scale = np.abs if relative else np.ones_like
            own = (np.ones(len(y)) if weights is None else weights) / scale(y) ** 2
            far = np.flatnonzero(y == wild)
            own[far] = 0
            front = []
            for tree in sratlas.parse(texts):
                fitted = [s.kind == Kind.CONSTANT and v not in exact for s, v in tree.prefix(0)]
                front.append(Found(tree, np.array(fitted), float(len(fitted))))
            findings = Findings(tuple(front), chosen % len(front), far, own, scale)
            if during:
                during(lambda spent: progress(spent, lambda: findings))
            return findings

        monkeypatch.setattr(find, "find_formulas", search)
        return calls

    return script
