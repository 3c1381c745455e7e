// The map: one pane, or one for each run, with its tip and its key.

import { camera } from "./camera.js";
import { centres, data, members, placeOf, scored, targetName } from "./data.js";
import { byId, freshPen, html, menu, present } from "./dom.js";
import { bestFit, palette, picture, pointAt } from "./dots.js";
import { listen, ZOOM_STEP } from "./gestures.js";
import { drawMarks, drawPointed, drawRun } from "./overlay.js";
import { clusterFacts, code, fitOf, opening } from "./rows.js";
import { generation, mappedRuns } from "./runs.js";
import { go, set, state, watch } from "./state.js";
import { count, counted, figure, joined } from "./words.js";

/** Each has its `run` if any, its elements, and the `targets` that were last drawn on it. */
let panes = [];
let marks = {};
let pointed;
let due = false;

const byFit = () => scored && state.colour !== "cluster";

/** The view in the first pane, which is that of all. */
export const view = () => camera(panes[0].canvas);

/** Marks what the panel shows: see `drawMarks`. `key` says in words what the marks are. */
export function mark(wanted) {
  // Pins would hide a run's discs, and their numbers would be taken for counts.
  marks = mappedRuns().length ? { ...wanted, pins: [], key: { ...wanted.key, pin: "" } } : wanted;
  pointed = undefined;
  writeKey();
  redraw();
}

/** Rings a place for as long as its row or its dot is pointed at. */
export function pointOut(place) {
  pointed = place;
  redraw();
}

function redraw() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    panes.forEach(draw);
  });
}

function draw(pane) {
  const { canvas, run } = pane;
  const [pen, own] = [freshPen(canvas), camera(canvas)];
  if (!canvas.width || !canvas.height) return;
  pen.putImageData(picture(own, byFit(), Boolean(run)), 0, 0);
  pane.targets = [...(run ? drawRun(pen, own, run, run.turn) : []), ...drawMarks(pen, own, marks)];
  if (pointed) drawPointed(pen, own, pointed);
  if (run) pane.facts.textContent = population(run);
}

function population(run) {
  const { turn, courses } = run;
  if (turn < 0) return `Starts at generation ${run.generations[0]}`;
  const [all, matched] = [courses.individuals[turn], courses.matched[turn]];
  const last = turn === run.generations.length - 1;
  return joined(
    run.generations[turn] !== generation() &&
      `${last ? "Ended at" : "Last seen at"} ${run.generations[turn]}`,
    `${count(matched)} of ${count(all)} in ${counted(courses.clusters_visited[turn], "cluster")}`,
    matched < all && `${count(all - matched)}\u00a0unmatched`,
  );
}

/** Returns what is drawn on top at a pixel. A pin or a disc hides the points beneath it. */
function targetAt(pane, pixel, far) {
  const covers = ({ pixel: [x, y], radius }) => Math.hypot(x - pixel[0], y - pixel[1]) <= radius;
  const covering = pane.targets.findLast(covers);
  if (covering) return covering;
  const point = pointAt(camera(pane.canvas), pixel, far ? Infinity : undefined);
  return point === undefined ? undefined : { point };
}

function showTip(pane, pixel, far) {
  const tip = byId("tip");
  const target = pixel && targetAt(pane, pixel, far);
  tip.hidden = !target;
  pane.canvas.classList.toggle("pointing", Boolean(target));
  if (!target) return pointOut(undefined);
  const { point, cluster, individuals } = target;
  const place = point === undefined ? centres[cluster] : placeOf(point);
  pointOut(individuals ? undefined : place);
  const lines =
    point === undefined
      ? [
          individuals && html("b", {}, `${counted(individuals, "individual")} here`),
          html("span", {}, joined(`Cluster ${cluster}`, clusterFacts(cluster))),
          code(data.texts[members[cluster][0]]),
        ]
      : [
          code(data.texts[point]),
          html("span", {}, joined(fitOf(point), `cluster ${data.clusters[point]}`)),
        ];
  tip.replaceChildren(...present(lines));
  const box = pane.canvas.getBoundingClientRect();
  const [x, y] = far ? camera(pane.canvas).pixel(place) : pixel;
  const below = box.top + y + 16;
  const top = below + tip.offsetHeight > innerHeight ? below - 32 - tip.offsetHeight : below;
  const left = Math.min(box.left + x + 14, innerWidth - tip.offsetWidth - 6);
  tip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
}

function newPane(run) {
  const canvas = html("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": `Map${run ? ` of ${run.name}` : ""}. Arrows move, plus and minus zoom, Enter opens.`,
  });
  const facts = html("span");
  const name = run && html("b", { class: "run", style: `--run: ${run.colour}` }, run.name);
  const element = html("figure", {}, run && html("figcaption", {}, name, facts), canvas);
  const pane = { run, element, canvas, facts, targets: [] };
  listen(canvas, {
    point: (pixel, far) => showTip(pane, pixel, far),
    pick(pixel, far) {
      const target = targetAt(pane, pixel, far);
      if (target) go(opening(target));
    },
  });
  return pane;
}

/** Chooses the number of columns that gives the panes the most room. */
function arrange() {
  const stage = byId("panes");
  const side = (columns) =>
    Math.min(stage.clientWidth / columns, stage.clientHeight / Math.ceil(panes.length / columns));
  const columns = panes.map((_, i) => i + 1).reduce((a, b) => (side(b) > side(a) ? b : a));
  stage.style.setProperty("--columns", columns);
  redraw();
}

function makePanes() {
  const runs = mappedRuns().length ? mappedRuns() : [undefined];
  if (runs.length === panes.length && runs.every((run, i) => run === panes[i].run)) return;
  const hadFocus = byId("panes").contains(document.activeElement);
  panes = runs.map(newPane);
  byId("panes").replaceChildren(...panes.map((pane) => pane.element));
  if (hadFocus) panes[0].canvas.focus();
  writeKey();
  arrange();
}

function writeKey() {
  const entry = (sign, ...words) => html("span", {}, html("i", { class: `sign ${sign}` }), words);
  const withRuns = panes.some((pane) => pane.run);
  const stops = palette(true, withRuns)
    .filter((_, i) => i % 15 === 0)
    .map((colour) => `rgb(${colour})`);
  const ramp = html("i", { class: "ramp", style: `background: linear-gradient(90deg, ${stops})` });
  const entries = [
    entry("dot", "a formula", html("span", { class: "wordy" }, "; near ones behave alike")),
    byFit()
      ? html("span", { id: "scale" }, "R² 0", ramp, figure(bestFit))
      : entry("hues", "clusters"),
    withRuns && entry("disc", "individuals now"),
    withRuns && entry("ring", "visited before"),
    Object.entries(marks.key ?? {}).map(([sign, words]) => words && entry(sign, words)),
  ];
  byId("key").replaceChildren(...present(entries));
}

export function startMap() {
  if (scored) {
    const options = [
      ["fit", `R² with ${targetName}`],
      ["cluster", "cluster"],
    ];
    const label = html("span", { class: "wordy" }, "Colour by");
    const chosen = () => (byFit() ? "fit" : "cluster");
    byId("link").before(menu("colour", label, options, chosen(), (colour) => set({ colour })));
    byId("colour").ariaLabel = "Colour by";
    watch(["colour"], () => {
      byId("colour").value = chosen();
      writeKey();
    });
  }
  byId("closer").addEventListener("click", () => view().zoomBy(ZOOM_STEP));
  byId("farther").addEventListener("click", () => view().zoomBy(1 / ZOOM_STEP));
  byId("whole").addEventListener("click", () => set({ camera: "" }));
  makePanes();
  watch(["list", "runs"], makePanes);
  watch(["camera", "colour", "generation"], redraw);
  watch(["generation"], () => showTip(panes[0]));
  new ResizeObserver(arrange).observe(byId("panes"));
}
