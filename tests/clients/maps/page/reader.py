"""Using the page as a person does, and reading what it shows."""

import io
import re

import numpy as np
from matplotlib.image import imread

NAME = "</script><b id=injected>$x$ & 'y'</b>"


def number(text):
    return float(re.findall(r"-?[\d.]+(?:e-?\d+)?", text.replace("−", "-").replace(",", ""))[-1])


class Reader:
    def __init__(self, page):
        self.page = page

    def settled(self):
        """Wait until the panel is filled and the map is drawn."""
        self.page.wait_for_function("() => document.getElementById('view').ariaBusy === 'false'")
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.settled()

    def click(self, selector):
        self.page.locator(selector).first.click()
        return self.settled()

    def search(self, text):
        self.press("Escape", "/").page.keyboard.type(text)
        return self.settled()

    def paste(self, text):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        return self.press("Escape", "/", "Control+v")

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def text(self, selector):
        return self.page.locator(selector).first.inner_text().replace("\xa0", " ")

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def rows(self, label):
        """Return the titles in a list, and each one's own figure."""
        titles, values = (
            self.texts(f"[aria-label='{label}'] .{part}") for part in ("title", "value")
        )
        return titles, np.array(list(map(number, values)))

    def focused(self):
        return self.page.evaluate("document.activeElement.id || document.activeElement.textContent")

    def pixel(self, place, pane=0):
        """Return where a place on the map is in the window."""
        script = "async place => (await import('page/map.js')).view().pixel(place)"
        box = self.page.locator("canvas").nth(pane).bounding_box()
        return np.add(self.page.evaluate(script, list(map(float, place))), [box["x"], box["y"]])

    def pixels(self, pane=0):
        shot = self.page.locator("canvas").nth(pane).screenshot()
        return imread(io.BytesIO(shot))[..., :3] * 255

    def series(self, kind):
        """Return the x and y of a series in the chart, as the labels of its axes give them."""
        path = self.page.locator(f".series .{kind}").first.get_attribute("d")
        points = np.array(re.findall(r"[ML]([^,]+),([^h]+)", path), float)
        script = "(all, by) => all.map((text) => [text.getAttribute(by), text.textContent])"
        values = []
        for labels, by, shift, own in zip(
            ("text:not([class])", "text.beside"), "xy", (0, 4), points.T, strict=True
        ):
            ticks = self.page.locator(f".chart {labels}").evaluate_all(script, by)
            places, marks = np.array([(float(at) - shift, number(text)) for at, text in ticks]).T
            values.append(np.polyval(np.polyfit(places, marks, 1), own))
        return values
