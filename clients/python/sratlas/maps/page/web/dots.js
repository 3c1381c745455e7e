// The picture of all the points. Blending them into an array of pixels is several times quicker than
// the canvas's own circles, and needs no WebGL.

import { data, scored } from "./data.js";

const { xs, ys } = data;
export const bestFit = (scored && data.r2[0]) || 1;

/** How far from a point, in pixels, the pointer still picks it. */
const REACH = 12;

/** Better fits are larger, in this many steps, so that the few good ones stand out. */
const SIZES = 4;

const fitLevels = scored && Uint8Array.from(data.r2, (r2) => Math.round((255 * r2) / bestFit));
const clusterLevels = Uint8Array.from(data.clusters, (id) => id % data.clusterColours.length);

/** A disc with a soft edge, as the opacity from 0 to 256 of each pixel in a square around it. */
function stamp(radius) {
  const reach = Math.ceil(radius - 0.5);
  const side = 2 * reach + 1;
  const opacities = Int16Array.from({ length: side * side }, (_, at) => {
    const distance = Math.hypot((at % side) - reach, Math.floor(at / side) - reach);
    return 230 * Math.min(1, Math.max(0, radius + 0.5 - distance));
  });
  return { reach, side, opacities };
}

function countInView({ left, top, scale, width, height }) {
  let count = 0;
  for (let point = 0; point < xs.length; point++) {
    const x = left + xs[point] * scale;
    const y = top - ys[point] * scale;
    if (x >= 0 && y >= 0 && x <= width && y <= height) count++;
  }
  return count;
}

/** Dots grow as fewer share the view. */
export const radiusIn = (view) =>
  Math.min(
    3.5,
    Math.max(0.7, 0.4 * Math.sqrt((view.width * view.height) / (1 + countInView(view)))),
  );

/** Under a run the map is pale, and its fits are grey, so that the run's colour stands out. */
export function palette(byFit, pale) {
  const colours = byFit ? data.fitColours : data.clusterColours;
  if (!pale) return colours;
  const grey = (level) =>
    [230, 232, 235].map((light) => Math.round(light - 175 * (level / 255) ** 1.5));
  return colours.map((colour, level) =>
    byFit ? grey(level) : colour.map((part) => 170 + part / 3),
  );
}

let last = {};

/** Returns the points in view as an ImageData. The best are drawn last, on top. */
export function picture(view, byFit, pale) {
  const ratio = devicePixelRatio;
  const [width, height] = [view.width, view.height].map((side) => Math.round(side * ratio));
  const key = [view.left, view.top, view.scale, width, height, byFit, pale].join();
  if (key === last.key) return last.image;

  const image = new ImageData(width, height);
  const pixels = new Uint8Array(image.data.buffer).fill(255);
  const colours = Uint8Array.from(palette(byFit, pale).flat());
  const levels = byFit ? fitLevels : clusterLevels;
  const radius = radiusIn(view) * ratio;
  const stamps = Array.from({ length: SIZES }, (_, size) => stamp(radius * (1 + 0.2 * size)));
  const [left, top, scale] = [view.left, view.top, view.scale].map((length) => length * ratio);

  for (let point = xs.length - 1; point >= 0; point--) {
    const level = levels[point];
    const { reach, side, opacities } = stamps[byFit ? (level * SIZES) >> 8 : 0];
    const exactX = left + xs[point] * scale - reach;
    const exactY = top - ys[point] * scale - reach;
    if (exactX < -side || exactY < -side || exactX > width || exactY > height) continue;
    const x = Math.floor(exactX) | 0;
    const y = Math.floor(exactY) | 0;
    const red = colours[3 * level];
    const green = colours[3 * level + 1];
    const blue = colours[3 * level + 2];
    for (let row = Math.max(0, -y); row < side && y + row < height; row++) {
      for (let column = Math.max(0, -x); column < side && x + column < width; column++) {
        const opacity = opacities[row * side + column];
        const at = 4 * ((y + row) * width + x + column);
        pixels[at] += ((red - pixels[at]) * opacity) >> 8;
        pixels[at + 1] += ((green - pixels[at + 1]) * opacity) >> 8;
        pixels[at + 2] += ((blue - pixels[at + 2]) * opacity) >> 8;
      }
    }
  }
  last = { key, image };
  return image;
}

/** Returns the point that is drawn on top at a pixel, or else the closest within reach. */
export function pointAt(view, [x, y], reach = REACH) {
  const covered = radiusIn(view) ** 2;
  let closest;
  let least = reach ** 2;
  for (let point = 0; point < xs.length; point++) {
    const distance =
      (view.left + xs[point] * view.scale - x) ** 2 + (view.top - ys[point] * view.scale - y) ** 2;
    if (distance <= covered) return point;
    if (distance < least) [closest, least] = [point, distance];
  }
  return closest;
}
