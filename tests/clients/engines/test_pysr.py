import pandas as pd
from sklearn.metrics import r2_score

import sratlas
from sratlas.engines import pysr_guesses


def test_guesses_use_only_the_models_names_operators_and_size(atlas, table):
    frame = pd.DataFrame(table[0], columns=["a", "flow rate", "c"])
    guesses = pysr_guesses(
        atlas,
        frame,
        table[1],
        10,
        binary_operators=["+", "*"],
        unary_operators=["cos", "f(x) = 1/x"],
        maxsize=20,
        effort=0.05,
    )
    trees = sratlas.parse(guesses, "pysr", ["a", "flow_rate", "c"])
    assert len(set(guesses)) == 10
    assert {symbol.name for symbol in trees.symbols if symbol.arity} == {"add", "mul", "cos"}
    assert trees.lengths.max() <= 20
    assert r2_score(table[1], sratlas.evaluate(trees, table[0])[0]) > 0.9
