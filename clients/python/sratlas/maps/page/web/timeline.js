// The slider that moves all runs to one generation, and the button that plays them.

import { byId } from "./dom.js";
import { generation, generations, mappedRuns } from "./runs.js";
import { set, watch } from "./state.js";

/** A whole run plays in about twelve seconds, unless its steps would be too quick or too slow. */
const PAUSE = Math.max(60, Math.min(500, 12_000 / generations.length));

const [slider, button] = [byId("generation"), byId("play")];
const last = generations.length - 1;
const position = () => generations.indexOf(generation());
const moveTo = (at) => set({ generation: generations[at] });
let timer;

function pause() {
  clearInterval(timer);
  timer = undefined;
  button.textContent = "Play";
}

function play() {
  if (position() === last) moveTo(0);
  button.textContent = "Pause";
  timer = setInterval(() => {
    moveTo(Math.min(last, position() + 1));
    if (position() === last) pause();
  }, PAUSE);
}

function update() {
  byId("timeline").hidden = !mappedRuns().length;
  if (!mappedRuns().length) return pause();
  slider.value = position();
  slider.ariaValueText = byId("now").textContent = `Generation ${generation()}`;
}

export function startTimeline() {
  slider.max = last;
  slider.disabled = button.disabled = last < 1;
  // The label keeps its width, so that the slider does not move under the pointer.
  byId("now").style.minWidth = `${`Generation ${generations.at(-1)}`.length}ch`;
  slider.addEventListener("input", () => {
    pause();
    moveTo(slider.valueAsNumber);
  });
  button.addEventListener("click", () => (timer ? pause() : play()));
  watch(["generation", "list", "runs"], update);
  update();
}
