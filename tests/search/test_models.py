"""The algorithms on recorded models, against slow and obvious twins."""

import random
from collections import Counter, defaultdict
from itertools import permutations

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import sratlas
from sratlas_core.scaling import WORST, fit_of_outputs
from sratlas_core.trees import CONSTANT, Kind, fold
from sratlas_search.models import choosing
from sratlas_search.models.blocks import Tally
from sratlas_search.models.containing import Matcher
from sratlas_search.models.patterns import pattern_texts, read_pattern


def contains(pattern, texts, names=None):
    trees, matcher = sratlas.parse(texts, variables=names), Matcher(read_pattern(pattern, names, 3))
    return matcher(trees, np.ones(len(trees), bool)).tolist()


@pytest.mark.parametrize(
    ("pattern", "present", "absent"),
    [
        ("?a*sin(?a)", ["sin(x0 + 1)*(1 + x0)", "2*x1*sin(x1)"], ["x0*sin(x1)", "2*sin(3)"]),
        ("?*sin(?)", ["x0*sin(x1)"], ["x0 + sin(x1)"]),
        ("?a - ?b", ["1 - 1"], ["x0 + x1"]),
        ("x0 - x1", ["exp(x0 - x1)"], ["x1 - x0"]),
        ("exp(#*x0)", ["exp(x0*-2.5)"], ["exp(x0*x1)", "exp(2*x0*x1)", "exp(x0)"]),
        ("#a*x0 + #a", ["2 + x0*2"], ["2*x0 + 3"]),
        ("2*x0", ["x0*2.0"], ["3*x0"]),
        ("3", ["x0 + 3"], ["x0 + 4"]),
        ("x0*x1", ["(2*x0)*(3*x1)"], ["x0*sin(x1)", "x0*x0"]),
        ("sin(x0 + x1 + x2)", ["sin(x2 + (x1 + x0))"], ["sin(x0 + x1 + x2 + 1)"]),
        ("log(?)/x1", ["gplearn_div(gplearn_log(x0), x1)"], ["x1/log(x0)"]),
        ("deap_div(?, ?)", ["deap_div(x0, x1)"], ["x0/x1"]),
        ("?**2 + inv(x0)", ["square(x1) + 1/x0", "inv(x0) + x1**2"], ["x1**3 + 1/x0"]),
        ("max(x0, #)", ["max(1, x0)"], ["max(x0, x0)"]),
        ("f'(?a, ?a)", ["f'(x0, x0)"], ["f'(x0, x1)", "g'(x0, x0)"]),
    ],
)
def test_patterns_match_what_the_manual_says(pattern, present, absent):
    assert contains(pattern, present + absent) == [True] * len(present) + [False] * len(absent)


def test_patterns_use_the_columns_names_however_odd():
    names = ["smoker?", "item #", "flow rate"]
    texts = ["`smoker?`*`flow rate`", "`item #`*`flow rate`", "2*`item #`"]
    assert contains("smoker? * ?", texts, names) == [True, False, False]
    assert contains("#*`item #`", texts, names) == [False, False, True]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("v0*x0", "wildcards are"),
        ("sine(?)", "unknown function 'sine'"),
        ("x7", "x7"),
        ("?+", "end"),
    ],
)
def test_a_mistyped_pattern_is_refused(pattern, cause):
    with pytest.raises(sratlas.InputError, match=cause):
        contains(pattern, ["x0"])


def test_a_pattern_with_too_many_ways_to_try_is_refused():
    with pytest.raises(sratlas.LimitError, match="too many ways"):
        contains("?a + ?b + ?c + ?d + ?e + #", [" + ".join(["x0"] * 300)])


def random_texts(count, depth, leaves, seed):
    draw = random.Random(seed)

    def grow(left):
        if not left or draw.random() < 0.2:
            return draw.choice(leaves)
        form = draw.choice(["({} + {})", "({}*{})", "({} - {})", "sin({})", "max({}, {})"])
        return form.format(grow(left - 1), grow(left - 1))

    return [grow(depth) for _ in range(count)]


def nested(text, names):
    """Return (label, children), with the children of commutative operators sorted."""

    def visit(symbol, value, children):
        label = names[symbol.column] if symbol.kind == Kind.VARIABLE else symbol.name
        ordered = sorted(children) if label in ("add", "mul", "max") else children
        return repr(value) if symbol == CONSTANT else label, tuple(ordered)

    return fold(sratlas.parse(text, variables=names).prefix(0), visit)


def subtrees(tree):
    return [tree, *(part for child in tree[1] for part in subtrees(child))]


def cuts(tree, label):
    """Return every way to see a tree as operands of one operator."""
    if tree[0] != label:
        return [[tree]]
    return [[tree], *(a + b for a in cuts(tree[1][0], label) for b in cuts(tree[1][1], label))]


def bindings(pattern, tree, bound, outermost=False):
    label, parts = pattern
    if label[0] in "?#":
        if (label[0] == "?" or tree[0][0].isdigit()) and bound.get(label, tree) == tree:
            yield bound | {label: tree} if label[1:] else bound
        return
    if label != tree[0]:
        return
    choices = permutations(tree[1]) if label == "max" else [tree[1]]
    if label in ("add", "mul"):
        parts = cuts(pattern, label)[-1]
        groups = [cut for cut in cuts(tree, label) if outermost or len(cut) == len(parts)]
        choices = {chosen for group in groups for chosen in permutations(group, len(parts))}
    for chosen in choices:
        found = [bound]
        for part, child in zip(parts, chosen, strict=True):
            found = [after for before in found for after in bindings(part, child, before)]
        yield from found


def test_matching_agrees_with_trying_everything():
    names, texts = (
        ["x0", "x1", "x2", "?", "?a", "?b", "#"],
        random_texts(60, 3, ["x0", "x1", "2"], 0),
    )
    models, matches = [subtrees(nested(text, names)) for text in texts], 0
    for text in random_texts(150, 2, ["x0", "2", "?", "?a", "?a", "?b", "#"], 1):
        pattern = nested(text, names)
        expected = [
            any(True for tree in model for _ in bindings(pattern, tree, {}, True))
            for model in models
        ]
        assert contains(text, texts) == expected, text
        matches += sum(expected)
    assert 1000 < matches < 8000


@pytest.mark.parametrize("depth", [None, 1, 2, 3])
def test_blocks_agree_with_counting_subtrees(depth):
    names, texts = ["x0", "x1", "x2", "?", "#"], random_texts(200, 4, ["x0", "x1", "2", "3"], 2)

    def block(tree, left):
        if left == 0:
            return "?", ()
        parts = [block(child, left - 1) for child in tree[1]]
        ordered = sorted(parts) if tree[0] in ("add", "mul", "max") else parts
        return "#" if tree[0][0].isdigit() else tree[0], tuple(ordered)

    fits, occurrences, holders = (
        np.random.default_rng(0).random((200, 2)),
        Counter(),
        defaultdict(set),
    )
    for model, text in enumerate(texts):
        for part in (block(tree, depth or -1) for tree in subtrees(nested(text, names))):
            if 2 <= len(subtrees(part)) <= 6:
                occurrences[part] += 1
                holders[part].add(model)
    tally, batches = Tally(2, 6, depth), [sratlas.parse(texts[:120]), sratlas.parse(texts[120:])]
    for batch, (trees, own) in enumerate(zip(batches, (fits[:120], fits[120:]), strict=True)):
        tally.add(batch, trees, np.arange(len(trees), dtype=np.int32), own)
    rows = tally.rows(1)
    prefixes = [tally.prefix(batches[row["batch"]], row["node"]) for row in rows]
    found = [nested(text, names) for text in pattern_texts(prefixes, None, 3)]
    assert dict(zip(found, rows["occurrences"], strict=True)) == occurrences
    for part, row in zip(found, rows, strict=True):
        assert (row["models"], row["length"]) == (len(holders[part]), len(subtrees(part)))
        assert [row["r2"], row["scaled_r2"]] == pytest.approx(fits[list(holders[part])].sum(axis=0))


def test_the_tally_grows_without_losing_a_block():
    texts = [f"x{a} - x{b}" for a in range(500) for b in range(500)]
    tally, trees = Tally(2, 3, None), sratlas.parse(texts)
    for batch in range(2):
        tally.add(batch, trees, np.arange(len(texts), dtype=np.int32), np.ones((len(texts), 2)))
    assert tally.rows(1)["models"].tolist() == [2] * len(texts)


@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e200])
def test_fits_are_those_of_scikit_learn_in_any_unit(unit):
    random_numbers = np.random.default_rng(0).normal
    y = 5 + random_numbers(size=300)
    outputs = np.array([y + 0.3 * random_numbers(size=300), 1e6 - 3 * y, np.full(300, 0.1)])
    lines = [LinearRegression().fit(row[:, None], y).score(row[:, None], y) for row in outputs]
    fits = fit_of_outputs(unit * outputs, unit * y)
    assert fits[:, 0] == pytest.approx([r2_score(y, row) for row in outputs])
    assert fits[:, 1] == pytest.approx(lines, abs=1e-9)


def test_huge_outputs_have_a_fit_and_undefined_ones_have_none():
    y = np.arange(4.0)
    fits = fit_of_outputs(np.array([1e250 * y, [0, 1, 2, np.nan], [0, np.inf, 2, -np.inf]]), y)
    np.testing.assert_allclose(fits, [[WORST, 1], [np.nan] * 2, [np.nan] * 2])


def test_choices_agree_with_sorting():
    draw = np.random.default_rng(0).integers
    hashes, lengths = draw(0, 300, 500).astype(np.uint64), draw(1, 30, 500).astype(np.int32)
    fits = np.where(draw(0, 9, 500) > 0, draw(-40, 1, 500) / lengths, np.nan)
    loss = np.nan_to_num(-fits, nan=np.inf)
    by_size = sorted(range(500), key=lambda i: (lengths[i], loss[i]))
    firsts = {hashes[i]: i for i in reversed(by_size)}
    assert choosing.distinct(hashes, lengths, fits).tolist() == sorted(firsts.values())
    ranked = sorted(range(500), key=lambda i: (loss[i], lengths[i]))
    for top in (1, 40, 600):
        assert choosing.best(lengths, fits, top).tolist() == ranked[:top]
    front = [i for at, i in enumerate(by_size) if loss[i] < loss[by_size[:at]].min(initial=1e9)]
    assert choosing.front(lengths, fits).tolist() == front
