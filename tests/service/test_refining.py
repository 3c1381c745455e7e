"""Refining, against NumPy, SciPy and known constants."""

import csv
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.optimize import curve_fit
from sklearn.metrics import r2_score

import sratlas
from benchmarks.populations import random_trees
from sratlas import cli
from sratlas_core import threads
from sratlas_core.operators import OPERATORS
from sratlas_proto.calls import CALLS
from sratlas_proto.population import Population
from sratlas_search.refining import fitting
from sratlas_service.answers import answer

X = np.random.default_rng(0).uniform([-2, 0.1], 2, (200, 2))
A, B = X.T
Y = np.sin(2 * A) * B + 0.3 * A * A


def r2_of(trees, X, y):
    with np.errstate(all="ignore"):
        return 1 - (((sratlas.evaluate(trees, X) - y) / y.std()) ** 2).mean(axis=1)


def scaled_r2_of(trees, X, y):
    outputs = sratlas.evaluate(trees, X)
    with np.errstate(all="ignore"):
        outputs /= np.abs(outputs).max(axis=1, keepdims=True)
        return np.array([np.corrcoef(o, y)[0, 1] ** 2 if o.std() > 1e-9 else 0 for o in outputs])


def constants_of(tree):
    return [value for symbol, value in tree.prefix(0) if symbol.kind == 1]


@pytest.mark.parametrize("protected", [False, True])
@pytest.mark.parametrize("rows", [200, 2500])
def test_r2_is_true_and_never_worse_than_linear_scaling(atlas, protected, rows):
    X = np.random.default_rng(1).uniform(0.1, 2, (rows, 2))
    y, trees = np.sin(3 * X[:, 0]) * X[:, 1], random_trees(100, 2, protected)
    refined = atlas.refine(trees, X, y)
    defined = np.isfinite(sratlas.evaluate(trees, X)).all(axis=1)
    assert refined.status.tolist() == np.where(defined, "ok", "undefined").tolist()
    r2, before = refined.r2[defined], scaled_r2_of(trees[defined], X, y)
    np.testing.assert_allclose(r2, r2_of(refined.trees[defined], X, y), atol=1e-12)
    assert (r2 >= before - 1e-9).all()
    assert r2.mean() > before.mean() + 0.05
    assert np.isnan(refined.r2[~defined]).all()
    assert all(refined.trees.prefix(i) == trees.prefix(i) for i in np.flatnonzero(~defined))


@pytest.mark.parametrize(
    ("text", "y", "constants"),
    [
        ("exp(-1*x0)", 3 * np.exp(-1.5 * A) + 2, [3, -1.5, 2]),
        ("1*exp(-1*x1) - exp(-5*x1)*1", 3 * np.exp(-B / 2) + np.exp(-4 * B), [3, -0.5, -4, -1]),
        ("0*x0 + 1*x1 - 0", A + 2 * B + 5, [1, 2, -5]),
        ("x0/1 - x1", A / 4 + 2 * B, [4, -2]),
        ("sin(0*x0)", 5 * np.sin(1.3 * A), [5, 1.3]),
        ("cos(0*x0)", 5 * np.cos(1.3 * A), [5, 1.3]),
        ("x1**1", B**1.7, [1.7]),
        ("(x0 + 0)**2", (A - 0.4) ** 2, [-0.4, 2]),
        ("(x1 + -0.01)**2", (B - 0.9) ** 2, [-0.9, 2]),
        ("maximum(x0, 0)", np.maximum(A, 1), [1]),
        ("where(x0 > 0, log(x0 + 0), x1*1)", np.where(A > 0, np.log(abs(A) + 1), 3 * B), [0, 1, 3]),
        ("floor(x0 + 0.5) + 1*x1", np.floor(A + 0.5) + 2 * B, [0.5, 2]),
        ("exp(100*x0)", np.exp(99 * A), None),
        ("exp(1*x0)", 1e30 * np.exp(2 * A), [1e30, 2]),
        ("exp(1*x0)", 1e-30 * np.exp(2 * A), [1e-30, 2]),
        ("exp(1*x0)", 1e200 * np.exp(2 * A), [1e200, 2]),
        ("exp(1*x0)", 1e9 + np.exp(2 * A), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_known_constants_are_found(embedded, text, y, constants):
    refined = embedded.refine(text, X, y)
    assert refined.r2[0] > 1 - 1e-12
    if constants:
        found = constants_of(refined.trees)[: len(constants)]
        np.testing.assert_allclose(found, constants, rtol=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1e30, 0), (1e-30, 0), (1, 1e8)])
def test_columns_may_have_any_scale(embedded, scale, shift):
    text = f"tanh({1 / scale}*(x0 - {shift + 0.1 * scale}))"
    assert embedded.refine(text, A * scale + shift, np.tanh(2 * (A - 0.3))).r2[0] > 1 - 1e-9


def test_the_optimum_under_noise_is_scipys(embedded):
    y = 2 * np.exp(-0.7 * B) * np.sin(2 * A + 0.3) + np.random.default_rng(0).normal(0, 0.1, 200)

    def model(_, scale, rate, frequency, phase, offset):
        return scale * np.exp(rate * B) * np.sin(frequency * A + phase) + offset

    expected = curve_fit(model, A, y, [1, -1, 1.7, 0, 0])[0]
    refined = embedded.refine("exp(-1*x1)*sin(1.7*x0 + 0)", X, y)
    np.testing.assert_allclose(constants_of(refined.trees), expected, atol=1e-3)


def test_noise_leaves_a_whole_exponent_whole(embedded):
    y = B**2 + np.random.default_rng(0).normal(0, 0.1, 200)
    assert constants_of(embedded.refine("x1**2", X, y).trees)[1] == 2


@pytest.mark.parametrize("name", [name for name, row in OPERATORS.items() if row.slopes])
def test_constants_are_fitted_under_every_operator(embedded, name):
    def text(shift):
        first = f"{0.3 + shift}*x1 + {1.1 if name == 'acosh' else 0.1}"
        return f"{name}({', '.join([first, f'{0.2 + shift}*x0 + 0.98', '0.9'][:arity])})"

    arity = OPERATORS[name].arity
    y = sratlas.evaluate(sratlas.parse(text(0) + " + x0*x0"), X)[0]
    assert embedded.refine(text(0.004) + " + x0*x0", X, y).r2[0] > 1 - 1e-10


@pytest.mark.parametrize(
    "operators", [None, ["sub", "mul"], ["add", "div"], ["sub", "gplearn_div", "sin"]]
)
def test_scaling_nodes_are_the_engines_and_do_not_pile_up(embedded, operators):
    trees = given = sratlas.parse(["x0", "sin(x0) - x1", "x0 - x0", "3", "sin(2*x0) - 1", "-x1"])
    lengths = []
    for shift in range(4):
        trees = embedded.refine(trees, X, Y + shift, operators=operators).trees
        lengths.append(trees.lengths.tolist())
    assert lengths == [[5, 8, 7, 1, 8, 6]] * 4
    added = trees.find(lambda s: s.arity and s not in given.symbols)
    assert {symbol.name for symbol in added.values()} <= set(operators or ["add"])
    assert (r2_of(trees, X, Y + 3) >= scaled_r2_of(given, X, Y) - 1e-9).all()


def test_an_exact_individual_comes_back_as_it_was(embedded):
    assert embedded.refine(["x0*x1", "1*x1*x0"], X, A * B).texts == ["x0*x1", "1.0*x1*x0"]


def test_weights_are_fitted_and_chains_are_kept_where_the_engine_has_them(atlas):
    text = "((1 * X1) + sin((1 * X2)) + ((1 * X1) * (1 * X1) * (1 * X2)))"
    refined = atlas.refine(text, X, 2 * A + np.sin(1.5 * B) - A * A * B, dialect="operon")
    assert refined.r2[0] > 1 - 1e-12
    assert refined.trees.lengths[0] <= sratlas.parse(text, "operon").lengths[0] + 4
    read = sratlas.parse(refined.texts, "operon")
    np.testing.assert_allclose(sratlas.evaluate(read, X), sratlas.evaluate(refined.trees, X))


def test_a_bad_individual_never_fails_the_batch(atlas):
    large = "+".join(f"sin({i}*x0)" for i in range(300))
    texts = ["x0 +", "foo(x0)", "x7", "log(x0)", large, "1e30 + x0 - x0", "x0"]
    refined = atlas.refine(texts, X, Y)
    bad = ["unparsable", "unknown_operator", "unknown_variable", "undefined"]
    assert refined.status.tolist() == [*bad, "too_large", "ok", "ok"]
    assert list(refined.errors) == [0, 1, 2]
    assert refined.texts[:4] == ("", *texts[1:4])
    np.testing.assert_allclose(
        refined.r2[4:], scaled_r2_of(sratlas.parse(texts[4:]), X, Y), atol=1e-9
    )
    assert len(atlas.refine([], X, Y)) == 0
    assert atlas.refine(["x0 +"], X, Y).status.tolist() == ["unparsable"]


def test_bad_arguments_are_named(atlas):
    with pytest.raises(sratlas.InputError, match="must include add or sub"):
        atlas.refine("x0", X, Y, operators=["mul", "sin"])
    with pytest.raises(sratlas.InputError, match="target is constant"):
        atlas.refine("x0", X, np.ones(len(X)))


def test_names_are_kept(atlas):
    frame = pd.DataFrame(X, columns=["flow rate", "b"])
    trees = sratlas.parse("b*1", variables=["b"])
    refined = pickle.loads(pickle.dumps(atlas.refine(["exp(flow rate)", trees], frame, 2 * B)))
    assert "`flow rate`" in refined.texts[0]
    np.testing.assert_allclose(sratlas.evaluate(refined.trees[1], frame[["b"]])[0], 2 * B)


def test_other_clients_get_texts_by_default():
    population = Population(texts=["mul(X0, 1.0)"], dialect="gplearn")
    [text] = answer(CALLS["Refine"].request(population=population, x=X, y=2 * A)).texts
    np.testing.assert_allclose(sratlas.evaluate(sratlas.parse(text, "gplearn"), X)[0], 2 * A)


def test_a_long_table_is_fitted_on_a_sample_and_scored_on_all_rows(embedded):
    random = np.random.default_rng(0)
    x = random.uniform(0, 3, 100_000)
    y = 2 * np.sin(1.5 * x) + random.normal(0, 0.5, len(x))
    refined = embedded.refine("sin(1*x0)", x, y)
    assert refined.r2[0] == pytest.approx(r2_of(refined.trees, x[:, None], y)[0], abs=1e-12)
    np.testing.assert_allclose(constants_of(refined.trees), [2, 1.5, 0], atol=0.02)


def test_threads_and_neighbours_change_nothing(embedded, monkeypatch):
    trees, results = random_trees(60, 2, protected=True), []
    for count in (1, 5):
        monkeypatch.setattr(threads, "THREADS", count)
        monkeypatch.setattr(fitting, "THREADS", count)
        results.append(embedded.refine(trees, X, Y))
    assert results[0].texts == results[1].texts
    assert results[0].r2.tolist() == results[1].r2.tolist()
    assert embedded.refine(trees[40:43], X, Y).texts == results[0].texts[40:43]


def test_a_deadline_stops_it(atlas):
    with pytest.raises(sratlas.DeadlineError):
        atlas.refine(random_trees(20_000, 2, protected=True), X, Y, steps=1000, timeout=0.01)


@pytest.mark.parametrize("rows", [60, 30_000])
def test_rows_count_by_their_weights_as_in_scipy(atlas, rows):
    random = np.random.default_rng(2)
    x, errors = random.uniform(0, 2, rows), np.r_[np.full(12, 1e-4), np.ones(rows - 12)]
    y = 3 * np.exp(-1.5 * x) + 2 + errors * random.normal(size=rows)
    refined = atlas.refine(["exp(-1*x0)", "x0", "2"], x, y, sample_weight=errors**-2)
    expected, _ = curve_fit(lambda x, a, b, c: a * np.exp(b * x) + c, x, y, [3, -1, 2], errors)
    assert constants_of(refined.trees[0]) == pytest.approx(expected, rel=1e-5)
    assert constants_of(refined.trees[1]) == pytest.approx(np.polyfit(x, y, 1, w=1 / errors))
    outputs = sratlas.evaluate(refined.trees, x)
    r2 = [r2_score(y, row, sample_weight=errors**-2) for row in outputs]
    np.testing.assert_allclose(refined.r2, r2, atol=1e-12)
    assert r2[2] == pytest.approx(0, abs=1e-12)


def test_relative_weights_hold_over_many_orders_of_magnitude(embedded):
    x = np.geomspace(1e-12, 1e12, 100)
    y = 4 * x**1.3
    refined = embedded.refine("x0**1.29", x, y, sample_weight=y**-2, steps=100)
    np.testing.assert_allclose(sratlas.evaluate(refined.trees, x)[0], y, rtol=1e-6)


def test_a_row_with_no_weight_is_as_good_as_absent(embedded):
    texts, y = ["log(2*x0)*x1", "sin(x1)"], np.where(A > 0, Y, 1e300)
    weighted = embedded.refine(texts, X, y, sample_weight=7.0 * (A > 0))
    assert list(weighted.texts) == list(embedded.refine(texts, X[A > 0], y[A > 0]).texts)
    assert weighted.status.tolist() == ["ok", "ok"]
    with pytest.raises(sratlas.InputError, match="is -1 at row 0"):
        embedded.refine(texts, X, Y, sample_weight=-np.ones(len(Y)))


def test_the_command_takes_weights_from_a_column(path, tmp_path):
    (tmp_path / "data.csv").write_text("w,t,y\n1,1,3\n2,2,5\n0,3,-999\n4,4,9\n")
    (tmp_path / "models.txt").write_text("t\n")
    files = [str(path), str(tmp_path / "data.csv"), str(tmp_path / "models.txt")]
    options = ["--target=y", "--weights=w", "--format=csv"]
    run = CliRunner().invoke(cli.sratlas, ["refine", *files, *options])
    [fitted] = csv.DictReader(io.StringIO(run.stdout))
    assert constants_of(sratlas.parse(fitted["text"], variables=["t"])) == pytest.approx([2, 1])


def test_the_command_prints_a_row_for_each_line(path, tmp_path):
    pd.DataFrame({"t": A, "u": B, "y": 3 * np.exp(-A)}).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "models.txt").write_text("exp(-0.5*t)\nlog(t)\n")
    files = [str(path), str(tmp_path / "data.csv"), str(tmp_path / "models.txt")]
    run = CliRunner().invoke(cli.sratlas, ["refine", *files, "--target", "y", "--format", "csv"])
    fitted, undefined = csv.DictReader(io.StringIO(run.stdout))
    assert undefined == {
        "line": "2",
        "status": "undefined",
        "r2": "",
        "length": "2",
        "text": "log(t)",
    }
    assert float(fitted["r2"]) == pytest.approx(1)
    tree = sratlas.parse(fitted["text"], variables=["t", "u"])
    np.testing.assert_allclose(sratlas.evaluate(tree, X)[0], 3 * np.exp(-A))
