// Which part of the map is in view. All the panes share it.

import { data } from "./data.js";
import { set, state } from "./state.js";

const LEAST_ZOOM = 0.5;
const MOST_ZOOM = 2000;

function boxOf(xs, ys) {
  const [[left, right], [bottom, top]] = [xs, ys].map((axis) => [
    axis.reduce((a, b) => Math.min(a, b)),
    axis.reduce((a, b) => Math.max(a, b)),
  ]);
  return { x: (left + right) / 2, y: (bottom + top) / 2, wide: right - left, high: top - bottom };
}

const whole = boxOf(data.xs, data.ys);
const clamped = (zoom) => Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, zoom));

/** The pixels for each unit of the map at which a box fills a pane. */
const filling = (box, width, height) => 0.92 * Math.min(width / box.wide, height / box.high);

/** The view in a pane of this size, as the state has it now. */
export function camera({ clientWidth: width, clientHeight: height }) {
  const given = state.camera.split("_").map(Number);
  const valid = given.length === 3 && given.every(Number.isFinite);
  const [x, y, zoom] = valid ? [given[0], given[1], clamped(given[2])] : [whole.x, whole.y, 1];
  const unit = filling({ wide: whole.wide || 1, high: whole.high || 1 }, width, height);
  const scale = zoom * unit;
  const left = width / 2 - x * scale;
  const top = height / 2 + y * scale;
  const pixel = ([x, y]) => [left + x * scale, top - y * scale];
  const within = ([x, y]) => x >= 0 && y >= 0 && x <= width && y <= height;
  const look = (x, y, zoom) =>
    set({ camera: `${x.toFixed(5)}_${y.toFixed(5)}_${Number(zoom.toPrecision(6))}` });

  return {
    width,
    height,
    zoom,
    scale,
    left,
    top,
    pixel,
    within,

    pan: (across, down) => look(x - across / scale, y + down / scale, zoom),

    /** Zooms while the place under a pixel stays there. */
    zoomBy(factor, [across, down] = [width / 2, height / 2]) {
      const next = clamped(zoom * factor);
      const step = 1 / scale - 1 / (next * unit);
      look(x + (across - width / 2) * step, y - (down - height / 2) * step, next);
    },

    /** Moves to a place only if it is out of view. */
    reveal: (place) => within(pixel(place)) || look(...place, zoom),

    /** Zooms to some places, with their surroundings. */
    frame(places) {
      const box = boxOf(...[0, 1].map((axis) => places.map((place) => place[axis])));
      look(box.x, box.y, Math.max(1, Math.min(60, filling(box, width, height) / unit / 2)));
    },
  };
}
