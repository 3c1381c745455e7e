// What the page shows. It is all kept in the address, so a link restores it and Back undoes a step.

import { data, scored } from "./data.js";

/** The things that can be open in the panel, over a list. At most one has a value. */
export const CLOSED = { formula: "", cluster: "", model: "", search: "", typed: "", listed: "" };

const DEFAULTS = {
  ...CLOSED,
  list: data.runs.length ? "runs" : "formulas",
  best: "all",
  colour: scored ? "fit" : "cluster",
  against: "",
  basis: "",
  camera: "",
  runs: "",
  generation: "",
  measure: "best",
  fit: "scaled_r2",
};

/** Browsers limit how often the address may change, and dragging changes it at every frame. */
const WRITE_DELAY = 250;

const watchers = new Set();
let timer;

function fromAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  // Ids and clusters hold only within one build.
  const own = given.get("build") === data.build;
  return Object.fromEntries(
    Object.entries(DEFAULTS).map(([key, usual]) => [key, (own && given.get(key)) || usual]),
  );
}

/** Every value is a string. Change it through `set` and `go`. */
export const state = fromAddress();

export function address(changes = {}) {
  const entries = Object.entries({ ...state, ...changes });
  const unusual = entries.filter(([key, value]) => value !== DEFAULTS[key]);
  return `#${new URLSearchParams([["build", data.build], ...unusual])}`;
}

/** Brings the address up to date, and keeps some `notes` with this step of the history. */
export function write(notes = {}) {
  clearTimeout(timer);
  history.replaceState({ ...history.state, ...notes }, "", address());
}

/** Calls `react(how)` when one of the keys changes, until the `signal` aborts. */
export function watch(keys, react, signal) {
  const watcher = { keys, react };
  watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
}

const differing = (changes) =>
  Object.keys(changes).filter((key) => `${changes[key]}` !== state[key]);

function apply(changes, how) {
  const changed = differing(changes);
  for (const key of changed) state[key] = `${changes[key]}`;
  for (const watcher of [...watchers]) {
    if (watchers.has(watcher) && watcher.keys.some((key) => changed.includes(key)))
      watcher.react(how);
  }
}

/** Changes the current step of the history. */
export function set(changes) {
  clearTimeout(timer);
  timer = setTimeout(write, WRITE_DELAY);
  apply(changes, "set");
}

/** Opens something else, as a new step of the history. */
export function go(opened) {
  const changes = { ...CLOSED, ...opened };
  if (!differing(changes).length) return;
  dispatchEvent(new Event("leaving"));
  write();
  history.pushState({ canGoBack: true }, "", address(changes));
  apply(changes, "go");
}

export function back() {
  if (!history.state?.canGoBack) return go({});
  write();
  history.back();
}

/** Returns a value of the state as a position in a list, or undefined if it is not one. */
export const positionIn = (list, value) =>
  /^\d+$/.test(value) && Number(value) < list.length ? Number(value) : undefined;

addEventListener("popstate", () => {
  clearTimeout(timer);
  apply(fromAddress(), "history");
});
