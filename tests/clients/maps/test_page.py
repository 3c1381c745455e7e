"""The page in headless Chromium, used as a person would use it."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import sratlas
from sratlas.maps import Map, write_page

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
NAME = "</script><b id=injected>$x$ & 'y'</b>"
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
]


@pytest.fixture(scope="module")
def space(path):
    X = np.linspace(0.5, 6, 80)
    return Map(path, X, X * np.sin(X), name=NAME, variables=[NAME])


@pytest.fixture(scope="module")
def visit():
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)

        def opened(file):
            page = browser.new_context(
                offline=True, viewport={"width": 1200, "height": 700}
            ).new_page()
            page.on("pageerror", problems.append)
            page.on("request", lambda r: r.url.startswith("http") and problems.append(r.url))
            page.goto(file.as_uri())
            page.wait_for_selector("body[data-ready]", timeout=90_000)
            return page

        yield opened
    assert not problems


@pytest.fixture(scope="module")
def page(path, space, visit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    atlas, target = sratlas.open(path, folder / "runs"), space.target
    for generation, texts in enumerate([["x0", "exp(x0)", "sin(x0)"], ["x0*sin(x0)"], ["1"]]):
        atlas.nearest(texts, target.X, run=NAME, generation=generation, y=target.y)
    write_page(space, folder / "map.html", [atlas.run_summary(NAME)])
    return visit(folder / "map.html")


def ranges(page):
    return page.evaluate("map.layout.xaxis.range")


def test_names_stay_text(page):
    assert page.locator("#injected").count() == 0
    for where in ("#about", "#colour", "#run"):
        expect(page.locator(where)).to_contain_text(NAME)


def test_hover_shows_the_formula_and_a_click_its_cluster(page, space, stored):
    best = int(space.target.r2.round(9).argmax())
    x, y = page.evaluate("([x, y]) => pixels()(x, y)", space.expressions.coordinates[best].tolist())
    box = page.locator("#map").bounding_box()
    page.mouse.move(box["x"] + x, box["y"] + y)
    expect(page.locator("#tip")).to_be_visible()
    text = page.locator("#tip code").inner_text()
    cluster = stored.clusters[stored.texts.index(text)]
    assert (
        np.hypot(*(space.expressions.coordinates[[best, stored.texts.index(text)]].T @ [1, -1]))
        < 0.3
    )
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#heading")).to_have_text(f"Cluster {cluster}")
    assert page.locator("#list code").all_inner_texts() == [
        stored.texts[i] for i in space.members(cluster)
    ]
    drawn = page.evaluate("element('curves').data.map(trace => trace.y)")
    expected = space.curves(space.members(cluster)[:1]).outputs[0]
    assert min(np.nanmax(np.abs(np.array(y, float) - expected)) for y in drawn[1:] if any(y)) < 0.05


def test_search_ignores_spaces_and_order(page):
    page.fill("#search", "sin(x) * x")
    expect(page.locator("#list code").first).to_have_text("x0*sin(x0)")
    page.press("#search", "Enter")
    expect(page.locator("#list [aria-current]")).to_contain_text("R² 1.000")
    page.fill("#search", f"sin(x0*x0) + exp({NAME})")
    expect(page.locator("#list code").first).to_have_text("exp(x0) + sin(x0*x0)")
    page.fill("#search", "<img>")
    expect(page.locator("#heading")).to_have_text("0 found")


def test_zoom_pan_and_colour(page):
    whole, picture = ranges(page), page.locator("#map").screenshot()
    page.select_option("#colour", "cluster")
    expect(page.locator("#scale")).to_be_hidden()
    assert page.locator("#map").screenshot() != picture
    page.mouse.move(400, 300)
    page.mouse.wheel(0, -500)
    page.wait_for_function("w => map.layout.xaxis.range[0] > w", arg=whole[0])
    zoomed = ranges(page)
    page.mouse.down()
    page.mouse.move(200, 300, steps=3)
    page.mouse.up()
    page.wait_for_function("z => map.layout.xaxis.range[0] > z", arg=zoomed[0])
    assert np.ptp(ranges(page)) < np.ptp(whole)


def test_a_run_plays_to_its_end(page):
    expect(page.locator("#status")).to_contain_text("Generation 0 · 3 clusters")
    page.click("#play")
    expect(page.locator("#status")).to_contain_text("Generation 2 · 0 clusters")
    page.locator("#generation").fill("1")
    expect(page.locator("#status")).to_contain_text("Generation 1 · 1 cluster (")
    page.select_option("#run", label="no run")
    expect(page.locator("#play")).to_be_disabled()


def test_a_large_atlas_is_thinned_but_keeps_every_cluster(path, visit, tmp_path):
    space = Map(path)
    write_page(space, tmp_path / "thin.html", points=1000)
    page = visit(tmp_path / "thin.html")
    assert page.evaluate("ids.length") < 1500
    assert page.evaluate("new Set(clusters).size") == len(space.expressions.members)
    expect(page.locator("#about")).to_contain_text(" of 9,")
    expect(page.locator("footer")).to_be_hidden()
    page.locator("#list button").first.click()
    expect(page.locator("#caption")).to_contain_text("shortest members")
