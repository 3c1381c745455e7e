import numpy as np
import pytest

from sratlas_core import threads
from sratlas_core.evaluate import evaluate
from sratlas_core.parse import parse
from sratlas_core.printer import to_text
from sratlas_search.expressions.library import Library
from sratlas_search.finding.find import find_formulas
from sratlas_search.finding.findings import Knowledge
from sratlas_search.finding.fronts import front_around
from sratlas_search.seeding.seeds import seed_population

X, NEW = np.random.default_rng(0).uniform([1, 1, -2], [3, 4, 2], (2, 200, 3))
NOISE = np.random.default_rng(1).normal(size=200)


def values(text, rows=X):
    return evaluate(parse([text]), rows)[0]


def find(y, rows=X, effort=0.3, progress=None, **knowledge):
    known = Knowledge(**knowledge)
    return find_formulas(rows, y, None, known, effort=effort, random_state=0, progress=progress)


def tree(findings):
    return findings.front[findings.chosen].tree


def text(findings):
    return to_text(tree(findings))[0]


@pytest.mark.parametrize(
    "law",
    [
        "3.7*x0**0.62/x1**1.31",
        "x1*x2/(0.83 + x0 + x0**2/4.1)",
        "5.2/(1 + exp(-2.9*(x2 - 0.4)))",
        "x0*sin(13.3*x1 + 0.8)",
        "sqrt(x0**2 + 1.7*x1*x2**2)",
        "exp(2.1 - 6.4/(x1 + 0.7))",
        "x0**x2",
    ],
)
def test_a_clean_law_is_found_and_holds_on_new_rows(law):
    found = tree(find(values(law)))
    assert evaluate(found, NEW)[0] == pytest.approx(values(law, NEW), rel=1e-8)
    assert found.lengths[0] <= 1.5 * parse([law]).lengths[0]


def test_simple_constants_come_back_exactly_from_noise():
    findings = find(values("2*x0/x1 - sin(x2)") + 0.05 * NOISE)
    assert text(findings) == "2.0*x0/x1 - sin(x2)"
    assert not findings.front[findings.chosen].fitted.any()


def test_a_weak_term_is_found_on_many_rows():
    random = np.random.default_rng(3)
    rows = random.uniform(1, 3, (3000, 3))
    y = 5 * rows[:, 0] * rows[:, 1] + 0.25 * rows[:, 2] + random.normal(size=3000)
    assert text(find(y, rows, effort=0.5)) == "5.0*x0*x1 + 0.25*x2"


def test_errors_are_relative_where_the_target_spans_many_decades():
    rows, new = 10 ** np.random.default_rng(2).uniform(-4, 4, (2, 200, 2))
    law = "4.4e-9*x0**2/(x1 + 0.37)"
    findings = find(values(law, rows) * (1 + 0.02 * NOISE), rows)
    assert evaluate(tree(findings), new)[0] == pytest.approx(values(law, new), rel=0.02)
    assert not len(findings.wild)


@pytest.mark.parametrize(
    ("sign", "knowledge"),
    [(1, {}), (-1, {"operators": frozenset({"add", "mul", "div", "neg"})})],
)
def test_a_power_law_is_found_under_log_normal_scatter(sign, knowledge):
    rows, new = 10 ** np.random.default_rng(2).uniform(0, 3, (2, 200, 2))
    law = f"{3 * sign}*x0*x1**2"
    y = values(law, rows) * np.exp(1.5 * NOISE)
    y[[5, 9]] = -999 * sign, 0
    findings = find(y, rows, effort=0.05, **knowledge)
    ratios, mean = evaluate(tree(findings), new)[0] / values(law, new), np.exp(1.5 * NOISE).mean()
    assert ratios == pytest.approx(mean, rel=0.05)
    assert findings.wild.tolist() == [5]
    sizes = np.abs(values(law, rows))
    assert np.delete(findings.weights * sizes**2, 5) == pytest.approx(
        findings.weights[0] * sizes[0] ** 2, rel=0.02
    )
    if knowledge:
        used = {s.name for found in findings.front for s, _ in found.tree.prefix(0) if s.arity}
        assert used <= knowledge["operators"]


@pytest.mark.parametrize("noise", [0, 0.02])
def test_wild_rows_are_named_and_do_not_change_the_law(noise):
    y = values("x0*exp(-0.5*x1)") + noise * NOISE
    y[[5, 120]] = -999, 40
    findings = find(y)
    assert (text(findings), findings.wild.tolist()) == ("x0*exp(-0.5*x1)", [5, 120])


def test_a_large_offset_does_not_hide_a_law():
    assert text(find(values("x0*sin(x1) + 1e11"))).startswith("x0*sin(x1) + 1000000000")


@pytest.mark.parametrize("rows", [1, 2, 1000])
@pytest.mark.parametrize("level", [0.0, 7.3])
def test_a_constant_target_gives_a_constant(rows, level):
    found = find(np.full(rows, level), np.random.default_rng(0).random((rows, 2)))
    assert float(text(found)) == pytest.approx(level)


def test_a_law_is_found_among_many_idle_and_repeated_columns():
    rows = np.random.default_rng(0).uniform(1, 3, (200, 60))
    rows[:, 59] = rows[:, 7]
    assert text(find(rows[:, 40] * rows[:, 7] / rows[:, 55], rows)) == "x7*x40/x55"


def test_a_named_operator_is_used_and_no_other():
    found = find(values("x1*erf(x2)"), operators=frozenset({"add", "mul", "erf"}))
    assert text(found) == "x1*erf(x2)"


def test_under_a_tight_limit_a_law_is_cut_down():
    found = find(values("6.1*x0*x1**3*exp(0.05*x2)"), effort=0.05, max_length=7)
    assert all(row.tree.lengths[0] <= 7 for row in found.front)
    assert text(found).endswith("*x0*x1**3")


def test_a_guess_leads_to_a_law_that_is_hard_to_find():
    guesses = parse(["sin(1.8*sin(x0*x1) + x2)", "unknown(x0)"])
    found = find(values("sin(2*sin(x0*x1) + x2)"), effort=0.01, guesses=guesses)
    assert text(found) == "sin(x2 + 2.0*sin(x0*x1))"


def test_units_give_a_law_from_too_few_rows_to_fit_its_powers():
    rows = np.random.default_rng(0).uniform(1, 3, (4, 3))
    density_speed_length_force = np.array([[-3.0, 0, 1], [1, -1, 0], [1, 0, 0], [1, -2, 1]])
    y = values("0.37*x0*x1**2*x2**2", rows) * (1 + 0.01 * NOISE[:4])
    assert text(find(y, rows, dimensions=density_speed_length_force)).endswith("*x0*x1**2*x2**2")


def test_the_answer_is_the_same_on_any_number_of_threads(monkeypatch):
    y, fronts = values("x0*tanh(x1*x2)/(x0 + x1)") + 0.01 * NOISE, []
    for count in (1, 2):
        monkeypatch.setattr(threads, "THREADS", count)
        fronts.append([to_text(row.tree) for row in find(y, effort=0.06).front])
    assert fronts[0] == fronts[1]


def test_progress_rises_and_can_end_the_search_with_what_it_has():
    shares = []

    def progress(share, so_far):
        shares.append(share)
        return bool(so_far().front) and len(shares) < 4

    y = values("x0 + sin(x1*exp(x2))") + 0.1 * NOISE
    found = find(y, effort=100, progress=progress)
    assert len(shares) == 4
    assert shares == sorted(shares)
    assert np.var(y - evaluate(tree(found), X)[0]) < np.var(y)


def test_a_front_keeps_the_chosen_formula_and_only_real_gains():
    lengths, errors = [1, 3, 3, 5, 7, 9, 9], [1.0, 0.6, 0.5, 0.1, 0.2, 0.3, 0.15]
    assert front_around(lengths, errors, 4) == ([0, 2, 4, 6], 2)


def test_on_six_rows_the_first_seed_is_the_law():
    size = np.array([[0.4], [0.7], [1.1], [1.6], [5.0], [9.3]])
    y, none = 41.7 * size[:, 0] ** 2.5 * (1 + 0.002 * NOISE[:6]), parse([])
    seeds = seed_population(
        Library.of(3, none), size, y, size=20, max_length=50, max_depth=None, operators=None,
        dialect="infix", random_state=0, effort=0.25, start=none,
    )  # fmt: skip
    assert seeds[0].text.endswith("*x0**2.5")
    assert [seed.r2 for seed in seeds] == sorted((seed.r2 for seed in seeds), reverse=True)


def test_a_law_under_heavy_noise_is_not_given_up_for_a_longer_respelling():
    random = np.random.default_rng(4)
    rows = random.uniform(1, 3, (2500, 2))
    y = rows[:, 0] * np.sin(2 * rows[:, 1]) + random.normal(size=2500)
    assert text(find(y, rows, effort=0.15)) == "x0*sin(2.0*x1)"


def test_a_law_on_a_short_noisy_table_is_not_given_up_either():
    y = values("1.7 + 0.61*log(x0/x1)")
    found = tree(find(y + 0.3 * y.std() * NOISE))
    assert found.lengths[0] <= 8
    assert evaluate(found, NEW)[0] == pytest.approx(values("1.7 + 0.61*log(x0/x1)", NEW), abs=0.04)


def test_no_pi_is_read_into_measured_numbers():
    rows = np.geomspace(0.1, 100, 200)[:, None]
    findings = find(values("14.14 + 3.14*x0**0.57", rows) + 0.3 * NOISE, rows)
    assert findings.front[findings.chosen].fitted.sum() == 3


def test_a_shape_is_found_in_an_exponent():
    rows = np.linspace(0, 30, 200)[:, None]
    y = values("57*exp(-6.3*exp(-0.17*x0))", rows)
    assert text(find(y + 0.3 * NOISE, rows)).count("exp") == 2
