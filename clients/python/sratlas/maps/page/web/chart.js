// A chart of lines and dots in SVG, which is drawn again to fit whenever its width changes.

import { html, svg } from "./dom.js";
import { short } from "./words.js";

const HEIGHT = 200;
const [TOP, RIGHT, BOTTOM] = [8, 12, 38];
const DIGIT_WIDTH = 7;

/** Returns round values within a range, about `wanted` of them. */
function ticks([low, high], wanted, whole) {
  const rough = Math.max((high - low) / wanted, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((digit) => digit * power >= 0.8 * rough) * power;
  const first = Math.ceil(low / step);
  const length = Math.max(0, Math.floor(high / step + 1e-9) - first + 1);
  return Array.from({ length }, (_, i) => (first + i) * step);
}

/** Returns the range of the finite values, without a few that lie far beyond the others. */
export function extent(values, trimmed = false) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  if (!sorted.length) return [0, 1];
  const tail = Math.floor(sorted.length / 20);
  const [inner, outer] = [sorted[tail], sorted.at(-1 - tail)];
  const reach = trimmed && outer > inner ? 2 * (outer - inner) : Infinity;
  return [Math.max(sorted[0], inner - reach), Math.min(sorted.at(-1), outer + reach)];
}

export function padded([low, high], share = 0.05) {
  const flat = high - low <= 1e-12 * Math.abs(high);
  const margin = flat ? Math.abs(high) / 2 || 1 : share * high - share * low;
  return [low - margin, high + margin];
}

/** A line breaks where it has no value, and where it leaps across the whole chart at a pole. */
function linePath(pixels) {
  const side = (y) => Math.sign(y - Math.max(0, Math.min(HEIGHT, y)));
  return pixels
    .map((pixel, i) => {
      const before = pixels[i - 1];
      if (!pixel) return "";
      return `${before && side(before[1]) * side(pixel[1]) >= 0 ? "L" : "M"}${pixel}h0`;
    })
    .join("");
}

const dotsPath = (pixels) => pixels.map((pixel) => (pixel ? `M${pixel}h0` : "")).join("");

/** `x` and `y` have a `title` and a `range`. A series has `x`, `y`, a `kind` and maybe a `colour`. */
function drawn({ x, y, series }, width) {
  const yTicks = ticks(y.range, 5, y.whole).map((value) => [value, short(value, 12)]);
  const left = 28 + DIGIT_WIDTH * Math.max(1, ...yTicks.map(([, text]) => text.length));
  const [wide, high] = [width - left - RIGHT, HEIGHT - TOP - BOTTOM];
  const share = (value, [low, high]) => (value - low) / (high - low);
  const across = (value) => wide * share(value, x.range);
  const down = (value) => high * (1 - Math.max(-50, Math.min(50, share(value, y.range))));
  const xTicks = ticks(x.range, Math.max(2, wide / 70), x.whole);

  const paths = series.map(({ x, y, kind, colour }) => {
    const pixels = Array.from(y, (value, i) =>
      Number.isFinite(value) ? [across(x[i]), down(value)].map((at) => +at.toFixed(1)) : null,
    );
    const d = kind.includes("dots") ? dotsPath(pixels) : linePath(pixels);
    return svg("path", { d, class: kind, style: colour && `stroke: ${colour}` });
  });
  const title = (text, room, attributes) => {
    const most = Math.floor(room / DIGIT_WIDTH);
    const cut = text.length > most ? `${text.slice(0, most - 1)}…` : text;
    return svg("text", { class: "axis", ...attributes }, cut);
  };
  const picture = svg(
    "svg",
    { height: HEIGHT, width: "100%", role: "img", "aria-label": `${y.title} against ${x.title}` },
    svg(
      "g",
      { transform: `translate(${left} ${TOP})` },
      xTicks.map((value) => [
        svg("path", { class: "grid", d: `M${across(value)},0v${high}` }),
        svg("text", { x: across(value), y: high + 15 }, short(value, 12)),
      ]),
      yTicks.map(([value, text]) => [
        svg("path", { class: "grid", d: `M0,${down(value)}h${wide}` }),
        svg("text", { class: "beside", x: -6, y: down(value) + 4 }, text),
      ]),
      svg("rect", { class: "grid", width: wide, height: high }),
      svg("svg", { class: "series", width: wide, height: high }, paths),
      title(x.title, wide, { x: wide / 2, y: high + 33 }),
      title(y.title, HEIGHT - 20, {
        transform: `translate(${13 - left} ${high / 2 + 8}) rotate(-90)`,
      }),
    ),
  );
  const valueAt = (pixel) => x.range[0] + ((pixel - left) / wide) * (x.range[1] - x.range[0]);
  return { picture, valueAt };
}

/** Returns the chart's `element`, `show` to give it content, and the x that an event is at. */
export function chart(signal) {
  const element = html("div", { class: "chart", style: `height: ${HEIGHT}px` });
  let content;
  let current;
  function draw() {
    if (!content || element.clientWidth < 120) return;
    current = drawn(content, element.clientWidth);
    element.replaceChildren(current.picture);
  }
  const observer = new ResizeObserver(draw);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return {
    element,
    show(wanted) {
      content = wanted;
      draw();
    },
    valueAt: (event) => current.valueAt(event.clientX - element.getBoundingClientRect().left),
  };
}
