// What is drawn over the points: a run's discs and rings, and the marks of what the panel shows.
//
// Each drawing function returns the targets that it drew, the topmost last. A target has a `pixel`,
// a `radius`, and the `point` or the `cluster` that it stands for.

import { centres, placeOf } from "./data.js";
import { radiusIn } from "./dots.js";
import { largestPopulation } from "./runs.js";

const INK = "#1b2430";
const CHOSEN = "#0b63d6";
const PIN = 10;
const MOST_DOTS = 3000;

function circle(pen, [x, y], radius, fill, stroke, lineWidth = 1) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth });
  if (fill) pen.fill();
  if (stroke) pen.stroke();
}

function label(pen, text, [x, y], fillStyle) {
  pen.font = "600 11px system-ui, sans-serif";
  Object.assign(pen, { fillStyle, textAlign: "center", textBaseline: "middle" });
  pen.fillText(text, x, y + 0.5);
}

export function drawRun(pen, view, run, turn) {
  const targets = [];
  for (const cluster of run.leftBy(turn)) {
    const pixel = view.pixel(centres[cluster]);
    circle(pen, pixel, 2, null, `${run.colour}70`, 0.8);
    targets.push({ pixel, radius: 3, cluster });
  }
  // One scale for all runs and generations: the largest population would fill a disc of this radius.
  const full = Math.min(48, Math.max(18, Math.min(view.width, view.height) / 8));
  for (const [cluster, individuals] of run.visitsAt(turn)) {
    const pixel = view.pixel(centres[cluster]);
    const radius = Math.max(2.5, full * Math.sqrt(individuals / largestPopulation));
    circle(pen, pixel, radius, `${run.colour}e0`, "#fff", 0.75);
    if (radius >= 4 + 3 * `${individuals}`.length) label(pen, individuals, pixel, "#fff");
    targets.push({ pixel, radius: Math.max(radius, 4), cluster, individuals });
  }
  return targets;
}

/** Finds room for a pin's head, on a spiral around its place. */
function room(view, [x, y], taken) {
  for (let step = 0; step < 80; step++) {
    const distance = 2.6 * PIN + 1.1 * step;
    const angle = -Math.PI / 3 + 0.75 * step;
    const head = [x + distance * Math.cos(angle), y + distance * Math.sin(angle)];
    const inside = [-PIN, PIN].every((edge) => view.within([head[0] + edge, head[1] + edge]));
    const clear = ([x, y]) => Math.hypot(x - head[0], y - head[1]) > 2 * PIN + 2;
    if (inside && taken.every(clear)) return head;
  }
  return [x, y];
}

function drawPins(pen, view, pins, chosen) {
  const shown = pins
    .map((pin, at) => ({ ...pin, number: at + 1, foot: view.pixel(pin.place), radius: PIN }))
    .filter((pin) => view.within(pin.foot));
  const taken = [...shown.map((pin) => pin.foot), ...(chosen ? [view.pixel(chosen)] : [])];
  for (const pin of shown) {
    pin.pixel = room(view, pin.foot, taken);
    taken.push(pin.pixel);
    Object.assign(pen, { strokeStyle: INK, lineWidth: 1 });
    pen.beginPath();
    pen.moveTo(...pin.foot);
    pen.lineTo(...pin.pixel);
    pen.stroke();
  }
  for (const pin of shown) {
    circle(pen, pin.foot, 2.5, INK, "#fff");
    circle(pen, pin.pixel, PIN, "#fff", INK, 1.5);
    label(pen, pin.number, pin.pixel, INK);
  }
  return shown;
}

/** `dots` are points, `pins` have a place and what they stand for, and `chosen` is a place. */
export function drawMarks(pen, view, { dots = [], pins = [], chosen }) {
  const radius = dots.length && radiusIn(view) + 1.5;
  for (const point of dots.slice(0, MOST_DOTS).reverse()) {
    circle(pen, view.pixel(placeOf(point)), radius, CHOSEN, "#fff", 0.75);
  }
  const targets = drawPins(pen, view, pins, chosen);
  if (chosen) {
    circle(pen, view.pixel(chosen), 12, null, "#fff", 6);
    circle(pen, view.pixel(chosen), 12, null, CHOSEN, 3);
  }
  return targets;
}

export function drawPointed(pen, view, place) {
  circle(pen, view.pixel(place), 8, null, "#fff", 4.5);
  circle(pen, view.pixel(place), 8, null, INK, 2);
}
