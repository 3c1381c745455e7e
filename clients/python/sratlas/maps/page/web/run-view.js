// The view of the runs: their courses in one chart, and each one's best models.

import { chart, extent, padded } from "./chart.js";
import { centres } from "./data.js";
import { html, menu, note } from "./dom.js";
import { code, list, row } from "./rows.js";
import { generation, generations, runs, tickedRuns } from "./runs.js";
import { set, state, watch } from "./state.js";
import { count, counted, figure, joined } from "./words.js";

/** Each has its name in the state, its title, how it is written, and its course in a run. */
const MEASURES = [
  ["best", "best R²", figure, (courses) => courses[`best_${fit()}`]],
  ["median", "median R²", figure, (courses) => courses[`median_${fit()}`]],
  ["clusters", "clusters occupied", count, (courses) => courses.clusters_visited],
  ["visited", "clusters visited so far", count, (courses) => courses.visited_so_far],
  ["rank", "median cluster rank", count, (courses) => courses.median_rank],
  [
    "unmatched",
    "unmatched individuals",
    count,
    (courses) => courses.individuals.map((all, turn) => all - courses.matched[turn]),
  ],
  ["match", "median |r| of matches", figure, (courses) => courses.median_correlation],
];
const FITS = [
  ["scaled_r2", "once scaled"],
  ["r2", "as it stands"],
];

const fit = () => (state.fit === "r2" ? "r2" : "scaled_r2");
const measure = () => MEASURES.find(([name]) => name === state.measure) ?? MEASURES[0];

/** Runs of format 1 have no R², so their chart shows the clusters instead. */
function shownMeasure() {
  const [, , , course] = measure();
  const known = runs.some((run) => course(run.courses).some((value) => value !== null));
  return known ? measure() : MEASURES[2];
}

function courseChart() {
  const [, title, written, course] = shownMeasure();
  const series = tickedRuns().map((run) => ({
    x: run.generations,
    y: course(run.courses).map((value) => value ?? NaN),
    kind: run.generations.length > 1 ? "course" : "course dots",
    colour: run.colour,
  }));
  // An unscaled R² can be hugely negative, which would flatten all the rest.
  const [low, high] = extent(series.flatMap((one) => one.y));
  const range = padded(
    written === count ? [0, high] : [Math.max(low, Math.min(-1, high - 1)), high],
  );
  return {
    x: {
      title: "generation",
      range: padded([generations[0], generations.at(-1)], 0.02),
      whole: true,
    },
    y: { title, range, whole: written === count },
    series: [{ x: [generation(), generation()], y: range, kind: "guide" }, ...series],
  };
}

function tickBox(run, value) {
  const onchange = () => {
    const ticked = runs.filter((other) => tickedRuns().includes(other) !== (other === run));
    set({ runs: ticked.map((other) => other.index).join("_") || "none" });
  };
  return html(
    "label",
    { class: "tick" },
    html("input", { type: "checkbox", checked: tickedRuns().includes(run), onchange }),
    html("b", { class: "run", style: `--run: ${run.colour}` }, run.name),
    value,
  );
}

function modelRow(run, index) {
  const model = run.models[index];
  return row({
    opened: { model: `${run.index}_${index}` },
    place: centres[model.cluster],
    title: code(model.text),
    value: `R² ${figure(model[fit()])}`,
    detail: joined(
      model.generation < 0 ? "the final model" : `generation ${model.generation}`,
      counted(model.length, "node"),
      model.cluster < 0 ? "unmatched" : `cluster ${model.cluster}`,
    ),
  });
}

function bestModels(run) {
  const chosen =
    (state.best === "lengths" ? run.front?.[fit()].toReversed() : run.best?.[fit()]) ?? [];
  return [
    html("h4", { class: "run", style: `--run: ${run.colour}` }, run.name),
    chosen.length
      ? list(
          chosen.map((index) => modelRow(run, index)),
          `Models of ${run.name}`,
        )
      : note("The page holds no models of this run."),
  ];
}

export function runsView(panel) {
  const plot = chart(panel.signal);
  const values = runs.map(() => html("span", { class: "value" }));
  const options = MEASURES.map(([name, title]) => [name, title]);
  const choice = menu("measure", "Chart", options, shownMeasure()[0], (measure) =>
    set({ measure }),
  );
  function update() {
    const [name, , written, course] = shownMeasure();
    choice.querySelector("select").value = name;
    plot.show(courseChart());
    for (const run of runs) {
      const value = course(run.courses)[run.turn];
      values[run.index].textContent = value == null ? "–" : written(value);
    }
  }
  const scrub = (event) => {
    if (event.buttons !== 1) return;
    const at = plot.valueAt(event);
    set({
      generation: generations.reduce((a, b) => (Math.abs(b - at) < Math.abs(a - at) ? b : a)),
    });
  };
  plot.element.classList.add("scrubbed");
  for (const type of ["pointerdown", "pointermove"]) plot.element.addEventListener(type, scrub);

  const selections = [
    ["all", "the best of all"],
    ["lengths", "the best for each length"],
  ];
  panel.heading("Runs");
  panel.add(
    html(
      "div",
      { class: "menus" },
      choice,
      menu("fit", "R²", FITS, fit(), (fit) => set({ fit })),
    ),
    plot.element,
    html(
      "div",
      { id: "ticks" },
      runs.map((run) => tickBox(run, values[run.index])),
    ),
    runs.some((run) => run.models.length) && [
      html("h3", {}, "Best models"),
      menu("best", "Show", selections, state.best, (best) => set({ best })),
      tickedRuns().map(bestModels),
    ],
  );
  update();
  watch(["generation", "measure"], update, panel.signal);
}
