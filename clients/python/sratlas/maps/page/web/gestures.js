// Moving the map by pointer, fingers, wheel and keys.

import { camera } from "./camera.js";
import { set } from "./state.js";

/** A press that moves by fewer pixels than this is a click. */
const STILL = 5;
const STEP = 48;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export const ZOOM_STEP = 1.6;

/**
 * `point(pixel)` is called when the pointer rests on a pixel, and without one when it leaves.
 * `pick(pixel)` is called for a click. With `far`, both are about the middle of a keyboard's view.
 */
export function listen(canvas, { point, pick }) {
  const pressed = new Map();
  let moved = false;
  const pixelOf = (event) => [event.offsetX, event.offsetY];
  const middle = () => [canvas.clientWidth / 2, canvas.clientHeight / 2];
  const on = (type, react) => canvas.addEventListener(type, react, { passive: false });

  on("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    moved = pressed.size > 0;
    pressed.set(event.pointerId, pixelOf(event));
  });

  on("pointermove", (event) => {
    const [before, now] = [pressed.get(event.pointerId), pixelOf(event)];
    if (!before) return point(now);
    const [across, down] = [now[0] - before[0], now[1] - before[1]];
    if (!moved && Math.hypot(across, down) < STILL) return;
    moved = true;
    pressed.set(event.pointerId, now);
    point();
    const other = [...pressed.values()].find((pixel) => pixel !== now);
    if (!other) return camera(canvas).pan(across, down);
    const apart = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
    camera(canvas).zoomBy(apart(now) / apart(before), other);
  });

  on("pointerup", (event) => {
    if (pressed.delete(event.pointerId) && !moved) pick(pixelOf(event));
  });
  on("pointercancel", (event) => pressed.delete(event.pointerId));
  on("pointerleave", () => point());
  on("blur", () => point());

  on("wheel", (event) => {
    event.preventDefault();
    point();
    // A touchpad's pinch arrives as a wheel with Ctrl, in much smaller steps.
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    camera(canvas).zoomBy(Math.exp(-Math.max(-300, Math.min(300, pixels)) / 400), pixelOf(event));
  });

  on("keydown", (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) camera(canvas).pan(...ARROWS[key].map((sign) => sign * STEP));
    else if (key === "+" || key === "=") camera(canvas).zoomBy(ZOOM_STEP);
    else if (key === "-") camera(canvas).zoomBy(1 / ZOOM_STEP);
    else if (key === "0") set({ camera: "" });
    else if (key === "Enter") pick(middle(), true);
    else return;
    event.preventDefault();
    if (key !== "Enter") point(middle(), true);
  });
}
