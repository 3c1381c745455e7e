"""The page in headless Chromium, opened from a file and used with real keys and clicks.

The tests are in one file so that they share one browser.
"""

import base64
import gzip
import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import sratlas
from sratlas.cli import sratlas as command
from sratlas.maps import Map, write_page
from sratlas.maps.page.disclosure import rounded_range
from sratlas_core.operators import OPERATORS
from sratlas_indexer.build import build
from sratlas_indexer.pipeline.plan import make_plan
from sratlas_indexer.settings import Settings
from tests import oracles
from tests.clients.maps.page.reader import NAME, number


def fits(stored, target):
    """Each stored expression's R², by NumPy alone."""
    with np.errstate(all="ignore"):
        outputs = stored.outputs(target.X) - stored.outputs(target.X).mean(axis=1, keepdims=True)
        y = target.y - target.y.mean()
        r2 = (outputs @ y) ** 2 / (outputs**2).sum(axis=1) / (y @ y)
    return np.where(outputs.std(axis=1) > 1e-9, np.nan_to_num(r2), 0)


def test_each_list_is_ordered_by_its_own_figure(visit, with_rows, space, stored):
    reader, r2 = visit(with_rows), fits(stored, space.target)
    texts, shown = reader.rows("Formulas")
    assert texts[0] == "x0*sin(x0)"
    assert_allclose(shown, np.sort(r2)[:-51:-1], atol=6e-4)
    assert_allclose(shown, [r2[stored.texts.index(text)] for text in texts], atol=6e-4)

    reader.page.select_option("#best", "lengths")
    lengths = sratlas.measure(sratlas.parse(stored.texts), "length")
    bests = np.unique([r2[lengths <= most].max().round(9) for most in np.unique(lengths)])
    assert_allclose(reader.settled().rows("Formulas")[1], bests[::-1], atol=6e-4)

    titles, shown = reader.click("text=Best clusters").rows("Clusters")
    means = [r2[stored.clusters == c].mean() for c in range(stored.clusters.max() + 1)]
    assert_allclose(shown, np.sort(means)[:-51:-1], atol=6e-4)
    assert titles[0].startswith(f"Cluster {np.argmax(means)} ")

    assert reader.page.locator("#injected").count() == 0
    assert all(NAME in reader.text(where) for where in ("#title", "#about", "#colour"))
    assert "Near dots behave alike" in reader.click("#holds").text("#view")
    expect(reader.page.locator("#contents + p")).to_be_in_viewport()
    assert reader.text("#contents + p").startswith("The page holds 80 rows of your data.")


def test_the_pointer_picks_and_moves(visit, with_rows, space, stored):
    reader = visit(with_rows)
    mouse, places = reader.page.mouse, space.expressions.coordinates
    best = places[stored.texts.index("x0*sin(x0)")]
    start = reader.pixel(best)
    mouse.move(*start)
    assert reader.text("#tip code") == "x0*sin(x0)"
    mouse.click(*start)
    assert reader.settled().text("#formula") == "x0*sin(x0)"

    apart = np.linalg.norm(reader.pixel(places[0]) - start)
    mouse.wheel(0, -200)
    reader.page.wait_for_url("**camera=**")
    assert_allclose(reader.pixel(best), start, atol=1)
    assert np.linalg.norm(reader.pixel(places[0]) - start) > 1.5 * apart
    mouse.down()
    mouse.move(*(start + 60), steps=3)
    mouse.up()
    assert_allclose(reader.pixel(best), start + 60, atol=1)
    assert reader.text("#formula") == "x0*sin(x0)"
    assert_allclose(reader.click("#whole").pixel(best), start, atol=0.1)

    session = reader.page.context.new_cdp_session(reader.page)
    for kind, xs in (("Start", [300, 400]), ("Move", [300, 500]), ("End", [])):
        fingers = [{"x": x, "y": 300} for x in xs]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    pinched = reader.settled().pixel(places[0]) - reader.pixel(best)
    assert np.linalg.norm(pinched) == pytest.approx(2 * apart, rel=0.01)

    before = reader.click("#whole").press("Escape").pixels()
    reader.page.select_option("#best", "clusters")
    first = reader.settled().rows("Formulas")[0][0]
    reader.page.select_option("#colour", "cluster")
    assert np.abs(reader.settled().pixels() - before).mean() > 1
    pins = reader.page.evaluate(
        """async (place) => {
          const { drawMarks } = await import("page/overlay.js");
          const pen = new OffscreenCanvas(1, 1).getContext("2d");
          const view = (await import("page/map.js")).view();
          return [drawMarks(pen, view, { pins: [{ place }] })[0].pixel, view.pixel(place)];
        }""",
        best.tolist(),
    )
    mouse.click(*(start + np.subtract(*pins)))
    assert reader.settled().text("#formula") == first


def test_any_member_is_drawn_over_the_rows(visit, with_rows, space, stored):
    reader, X, y = visit(with_rows), space.target.X, space.target.y
    reader.click(".row").click("#cluster")
    cluster = stored.clusters[stored.texts.index("x0*sin(x0)")]
    members = [stored.texts[i] for i in space.members(cluster)]
    assert reader.rows("Members")[0] == members[:50]
    reader.click(".row >> nth=12")
    outputs = oracles.numpy_values(members[12], X)
    line = np.polyfit(outputs, y, 1)
    across, up = reader.series("chosen")
    assert_allclose(
        up, np.polyval(line, oracles.numpy_values(members[12], across[:, None])), atol=0.05
    )
    assert_allclose(reader.series("observed"), [X[:, 0], y], atol=0.01)
    reader.page.select_option("#against", "observed")
    assert_allclose(reader.series("chosen"), [y, np.polyval(line, outputs)], atol=0.01)


def test_the_search_takes_keys_and_any_spelling(visit, with_rows, embedded, space):
    reader = visit(with_rows)
    reader.search("sin(x0)*x0*x1").press("Backspace", "Backspace", "Backspace")
    assert reader.page.input_value("#search") == "sin(x0)*x0"
    found = reader.text("#view")
    assert reader.text("#verdict") == "It is on the map."
    holders = reader.rows("Formulas that contain it")[0]
    assert len(holders) == 50
    assert all("sin(x0)" in text for text in holders)
    assert reader.search("X * SIN(x)").text("#view") == found
    assert reader.paste(f"sin({NAME})*x0").text("#view") == found
    assert reader.press("Tab").focused() == "Best formulas"
    assert (
        reader.paste("sin(x0^2) + exp(x0)").press("Enter").text("#formula")
        == "exp(x0) + sin(x0*x0)"
    )

    for text, cause in {
        "sin(": "it ends too soon",
        "2 x0": "a sign such as * is missing before “x0”",
        "constructor(x0)": "“constructor” is not a known function",
        "x7": "“x7” is not a variable here",
        "<img>": "“<” is out of place",
    }.items():
        assert cause in reader.paste(text).text("#verdict")
    assert "constant" in reader.paste("x0/x0 + 2").text("#view")

    # Every row of the table is in the page, so it must agree with the atlas on both kinds of input.
    reader.search("cos(x0)")
    assert reader.text("#verdict").startswith("It is not stored in this atlas.")
    for basis, X in (("data", space.target.X), ("atlas", embedded.inputs)):
        reader.page.select_option("#basis", basis)
        hits = embedded.nearest(["cos(x0)"], X, k=3, impute=True)
        texts, r = reader.settled().rows("Nearest formulas")
        assert texts[0] == hits.expressions[0, 0]
        assert_allclose(r[:3], hits.correlation[0], atol=6e-4)
    reader.click(".row")
    r2 = np.corrcoef(np.cos(space.target.X[:, 0]), space.target.y)[0, 1] ** 2
    assert number(reader.text(".figure")) == pytest.approx(r2, abs=6e-4)

    hits = embedded.nearest(["x0*exp(x0)"], embedded.inputs, k=9, impute=True)
    texts, r = reader.paste("exp(x0)*x0").press("Enter").rows("Nearest formulas")
    assert_allclose(r, hits.correlation[0, 1:], atol=6e-4)
    assert "x0*exp(x0) + x0*exp(x0)" in reader.rows("Twins")[0]


def test_keys_alone_keep_the_focus_and_a_link_restores_the_view(visit, with_rows):
    reader = visit(with_rows)
    assert reader.press("Tab", "Tab", "Tab").focused() == "search"
    row = reader.press("ArrowDown").press("End", "ArrowUp").focused()
    scrolled = reader.page.evaluate("document.getElementById('view').scrollTop")
    text = reader.press("Enter").text("#formula")
    assert (text in row, scrolled > 0, reader.focused()) == (True, True, "Formula")
    assert reader.press("Tab", "Enter").clipboard() == text

    reader.press("Shift+Tab", "Enter")
    expect(reader.page.locator("h2")).to_have_text("Best formulas")
    assert reader.settled().focused() == row
    assert reader.page.evaluate("document.getElementById('view').scrollTop") == scrolled
    assert reader.press("Tab").focused() == "more"
    assert reader.press("Enter").focused().startswith("51")
    assert len(reader.rows("Formulas")[0]) == 100

    reader.press("Tab", "Tab", "Tab", "+", "+", "ArrowLeft", "Enter")
    expect(reader.page.locator("canvas")).to_be_focused()
    assert reader.text("#formula") == reader.text("#tip code")
    reader.page.select_option("#colour", "cluster")
    reader.page.press("#link", "Enter")
    shown, pixel, text = reader.text("#view"), reader.pixel([1, 2]), reader.text("#formula")
    reader = visit(link := reader.clipboard())
    assert reader.text("#view") == shown
    assert_allclose(reader.pixel([1, 2]), pixel)
    assert reader.page.input_value("#colour") == "cluster"

    assert reader.press("Escape").text("h2") == "Best formulas"
    reader.page.go_back()
    assert reader.settled().text("#formula") == text
    reader.page.goto(link.replace("formula=", "formula=9999999"))
    assert reader.settled().text("h2") == "Not in this page"
    reader.page.goto(link.replace("build=", "build=another"))
    assert reader.settled().text("h2") == "Best formulas"


def test_runs_stand_side_by_side_with_true_counts(visit, with_runs, space, stored):
    reader = visit(with_runs)
    page, cluster = reader.page, stored.clusters[stored.texts.index("exp(x0)")]

    def disc_area(pane, colour):
        # A disc is a little transparent, and its label takes some of its area.
        return (np.abs(reader.pixels(pane) - colour).max(axis=2) < 35).sum()

    assert reader.texts("figcaption b") == [NAME, "short"]
    assert page.locator("#injected").count() == 0
    assert reader.text("figcaption span") == "300 of 300 in 1 cluster"
    whole = disc_area(0, [0, 114, 178])
    assert disc_area(1, [0, 135, 95]) / whole == pytest.approx(75 / 300, abs=0.04)

    # The disc covers the points of many other clusters.
    centre = reader.pixel(space.expressions.coordinates[stored.clusters == cluster].mean(axis=0))
    for step in ([25, 0], [-25, 0], [0, 25]):
        page.mouse.click(*(centre + step))
        assert reader.settled().text("h2") == f"Cluster {cluster}"
    assert "300 individuals here" in reader.text("#tip")
    page.press("#generation", "ArrowRight")
    assert "1 of 300 here in generation 1" in reader.settled().text("#visitors")
    assert reader.press("Escape").text("figcaption span") == "1 of 300 in 1 cluster · 299 unmatched"
    assert disc_area(0, [0, 114, 178]) < whole / 100

    reader.click("#play")
    expect(page.locator("#now")).to_have_text("Generation 2")
    expect(page.locator("#play")).to_have_text("Play")
    assert reader.settled().texts("figcaption span")[1].startswith("Ended at 1 · 2 of 2")
    X, y = space.target.X[:, 0], space.target.y
    first = np.corrcoef(np.exp(X), y)[0, 1] ** 2
    assert_allclose(reader.series("course"), [[0, 1, 2], [first, first, 1]], atol=0.01)
    page.select_option("#measure", "unmatched")
    assert_allclose(reader.series("course")[1], [0, 299, 1], atol=0.5)
    page.locator(".chart").click(position={"x": 60, "y": 80})
    assert reader.text("#now") == "Generation 0"

    assert (reader.text(".row .title"), reader.text(".row .value")) == (
        "2.0*x0*sin(x0)",
        "R² 1.000",
    )
    reader.click(".row:has-text('gplearn_div')")
    across, up = reader.series("chosen")
    assert_allclose(up, across / np.exp(across), atol=0.005)
    reader.press("Escape").page.locator(".tick input").first.press("Space")
    expect(page.locator(".tick input").first).to_be_focused()
    assert reader.texts("figcaption b") == ["short"]
    expect(reader.click("text=Best formulas").page.locator("#timeline")).to_be_hidden()


FAULTS = """() => {
  const faults = [];
  const box = (selector) => document.querySelector(selector).getBoundingClientRect();
  const root = document.scrollingElement;
  if (root.scrollWidth > innerWidth || root.scrollHeight > innerHeight) faults.push("scrolls");
  if (box("header").height > 60) faults.push("header");
  if (box("canvas").height < 100 || box("canvas").width < 150) faults.push("map");
  if (box("#view").height < 170) faults.push("panel");
  for (const part of document.querySelectorAll("button, select, input, canvas, .chart, #key > *")) {
    const { left, right, width } = part.getBoundingClientRect();
    if (width && (left < 0 || right > innerWidth + 0.5)) faults.push(part.outerHTML);
  }
  for (const part of document.querySelectorAll("#key, figcaption, figcaption b")) {
    if (part.scrollHeight > part.clientHeight + 1) faults.push(part.outerHTML);
  }
  const frame = document.querySelector(".chart rect")?.getBoundingClientRect();
  if (frame && Math.abs(box(".chart").right - frame.right) > 20) faults.push("chart");
  return faults;
}"""


def test_the_page_fits_every_window(visit, with_runs):
    reader = visit(with_runs)
    sizes = [(width, 720) for width in (1500, 1000, 760, 759, 620, 400, 320)] + [(700, 360)]
    for step in ("#tabs >> text=Runs", ".row"):
        reader.click(step)
        for width, height in sizes:
            reader.page.set_viewport_size({"width": width, "height": height})
            assert not reader.settled().settled().page.evaluate(FAULTS), (step, width)
    reader.page.set_viewport_size({"width": 400, "height": 720})
    reader.click("text=Best formulas").page.locator(".row").last.tap()
    expect(reader.page.locator("#formula")).to_be_in_viewport()
    expect(reader.page.locator("canvas")).to_be_in_viewport(ratio=1)


def test_a_thinned_atlas_keeps_its_best_and_every_cluster(visit, path, space, stored, tmp_path):
    write_page(space, tmp_path / "fit.html", points=500)
    reader = visit(tmp_path / "fit.html")
    assert_allclose(reader.rows("Formulas")[1], np.sort(space.target.r2)[:-51:-1], atol=6e-4)
    shown = reader.click("text=Best clusters").rows("Clusters")[1]
    assert_allclose(shown, np.sort(space.target.mean_r2)[:-51:-1], atol=6e-4)
    assert "--include-rows" in reader.click(".row").text("#plot")
    assert reader.page.locator(".series .observed").count() == 0

    write_page(Map(path), tmp_path / "plain.html", points=500)
    reader = visit(tmp_path / "plain.html")
    assert 500 < number(reader.text("#about").partition(" of 9,")[0]) < 900
    assert reader.rows("Formulas")[0][0] == "x0"
    sizes = np.bincount(stored.clusters[stored.clusters >= 0])
    assert reader.click("[data-list=clusters]").text("#more").endswith(f" {len(sizes)}")
    assert reader.rows("Clusters")[1][0] == sizes.max()
    assert reader.paste("x0 + cos(x0)").text("#verdict").startswith("It is not among the formulas")
    across, up = reader.press("Enter").series("chosen")
    assert_allclose(up, across + np.cos(across), atol=0.02)


def test_two_variables_are_plotted_in_the_users_names(visit, plane_path, table, tmp_path):
    X, y = table
    space = Map(
        plane_path, X, y, ["flow rate", "a"], name="yield", variables=["a", "flow rate", "c"]
    )
    write_page(space, tmp_path / "map.html", include_rows=True)
    reader = visit(tmp_path / "map.html").search("a + flow rate").press("Enter")
    assert reader.text("#formula") == "x0 + x1"
    predicted = np.polyval(np.polyfit(X[:, 0] + X[:, 1], y, 1), X[:, 0] + X[:, 1])
    assert reader.texts(".axis") == ["observed yield", "predicted yield"]
    assert_allclose(reader.series("chosen"), [y, predicted], atol=0.01)
    reader.page.press("#against", "ArrowDown")
    assert reader.texts(".axis") == ["flow rate (x0)", "yield"]
    assert_allclose(reader.series("chosen"), [X[:, 1], predicted], atol=0.01)


def test_a_model_is_not_drawn_along_another_column(visit, plane_path, table, tmp_path):
    (X, y), atlas = table, sratlas.open(plane_path, tmp_path / "runs")
    atlas.nearest(["x0*x2"], X, columns=[0, 2], run="other", y=y)
    runs = [atlas.run_summary("other")]
    write_page(Map(plane_path, X, y, [0, 1]), tmp_path / "map.html", runs, atlas=atlas)
    assert "It cannot be drawn" in visit(tmp_path / "map.html").click(".row").text("#view")


def test_the_atlas_of_a_table_needs_none_of_its_rows(visit, local, tmp_path):
    atlas, X, y = local
    write_page(Map(atlas.folder), tmp_path / "map.html")
    reader = visit(tmp_path / "map.html")
    assert reader.text("#notice") == "The page holds none of your rows."
    assert reader.rows("Formulas")[1][0] == 1
    across, up = reader.click(".row").series("chosen")
    assert reader.texts(".axis") == ["flow rate", "predicted target"]
    assert_allclose(up, across + 2 * number(reader.text("#plot .note").rstrip(".")), atol=0.01)

    reader.press("Escape").page.select_option("#best", "clusters")
    text = reader.settled().click(".row >> nth=20").text("#formula")
    hits = atlas.nearest([text], X, k=9)
    assert_allclose(reader.rows("Nearest formulas")[1], hits.correlation[0, 1:], atol=6e-4)
    assert reader.search("4*e + 2*flow rate").rows("Nearest formulas")[1][0] == 1
    assert "made-up points" in reader.text("#view")

    # A model of another target is not passed off as a prediction of this one.
    for target, scaling in ((y, False), (10 - y, True)):
        write_page(Map(atlas.folder, X, target), tmp_path / "rows.html", include_rows=True)
        reader = visit(tmp_path / "rows.html").click(".row")
        assert_allclose(reader.series("chosen"), [target, target], atol=0.01)
        assert ("Fitted" in reader.text("#plot")) == scaling


def test_a_run_of_format_1_plays_without_models(visit, tmp_path):
    with tarfile.open(Path(__file__).parents[3] / "data" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    atlas = sratlas.open(path := tmp_path / "tiny.atlas")
    write_page(Map(path), tmp_path / "map.html", [atlas.run_summary("a run")], atlas=atlas)
    reader = visit(tmp_path / "map.html")
    assert reader.text("figcaption span") == "2 of 3 in 1 cluster · 1 unmatched"
    assert_allclose(reader.series("course"), [[0, 1], [1, 2]], atol=0.01)


def test_the_page_computes_what_sratlas_does(visit, plane_path, tmp_path):
    write_page(Map(plane_path), tmp_path / "map.html")
    texts = [
        f"{name}({', '.join(['x0', 'x1', 'x2'][: row.arity])})" for name, row in OPERATORS.items()
    ]
    texts += [
        "-x0**2",
        "(-2.0)**x1",
        "2**-x0",
        "x0/x1/x2",
        "x0/(x1/-x2)",
        "x0 - (x1 - x2)",
        "ln(pi)",
    ]
    texts += ["(x0*-x1)**3", "2**x0**2", "x0 + 1 > x1", "1e-3*e"]
    X = np.random.default_rng(0).normal(0, 2, (80, 3))
    X[:40] = (2 * X[:40]).round() / 2 + 0.0  # for ties, zeros and poles
    script = """async ([texts, columns]) => {
      const { numbered, parser } = await import("page/parse.js");
      const outputs = (await import("page/evaluate.js")).evaluator(columns);
      return texts.map((text) => [...outputs(parser(numbered(["x0", "x1", "x2"]))(text))]);
    }"""
    found = visit(tmp_path / "map.html").page.evaluate(script, [texts, X.T.tolist()])
    expected = sratlas.evaluate(sratlas.parse(texts), X)
    for text, ours, theirs in zip(texts, np.array(found), expected, strict=True):
        finite = np.isfinite(theirs)
        assert_allclose(ours[finite], theirs[finite], rtol=1e-8, atol=1e-12, err_msg=text)
        assert not np.isfinite(ours[~finite]).any(), text


def numbers_in(file):
    """Return every number in a page's data, whether it is in the JSON or in a packed array."""

    def found(value):
        match value:
            case {"kind": kind, "gzip": packed} if kind != "json":
                return np.frombuffer(gzip.decompress(base64.b64decode(packed)), kind).tolist()
            case dict() | list():
                parts = value.values() if isinstance(value, dict) else value
                return [number for part in parts for number in found(part)]
        return [value] if isinstance(value, float) else []

    [data] = re.findall(r'"application/json">(.*?)</script>', file.read_text("utf-8"))
    return np.array(found(json.loads(data)), np.float32)


@pytest.mark.parametrize("source", ["the target", "the atlas of a table", "--inputs"])
def test_rows_are_in_the_page_only_when_asked_for(source, plane_path, local, tmp_path):
    atlas, X, y = local
    X.assign(y=y).to_csv(data := tmp_path / "data.csv", index=False)
    arguments, values = [atlas.folder], X.to_numpy(np.float32)
    if source == "the target":
        arguments, values = (
            [plane_path, "--data", data, "--target", "y"],
            np.c_[values, np.float32(y)],
        )
    elif source == "--inputs":
        arguments = [path := tmp_path / "own.atlas"]
        build(path, make_plan(path, Settings(max_refs=2, library_refs=1), X.to_numpy()))
    for flags, said in (([], "holds none of your rows"), (["--include-rows"], "holds 30 rows")):
        words = map(str, ["map", *arguments, "-o", tmp_path / "map.html", *flags])
        assert said in CliRunner().invoke(command, list(words), catch_exceptions=False).stderr
        held = np.isin(values, numbers_in(tmp_path / "map.html"))
        assert held.all() if flags else not held.any()


def test_including_rows_is_refused_where_it_means_nothing(plane_path, tmp_path):
    for name, cause in (("map.html", "no rows to include"), ("map.png", "is for a page")):
        words = ["map", str(plane_path), "-o", str(tmp_path / name), "--include-rows"]
        with pytest.raises(sratlas.InputError, match=cause):
            CliRunner().invoke(command, words, catch_exceptions=False)


def test_ranges_are_round_and_leave_out_outliers():
    assert rounded_range(np.append(np.linspace(121.75, 247, 99), 1e6)) == [120, 260]
    assert rounded_range(np.linspace(-3.3e-9, 7.1e-9, 50)) == [-3e-9, 7e-9]
    assert rounded_range(np.full(9, 73.21)) == [30, 110]
    assert rounded_range(np.zeros(9)) == [-1, 1]
