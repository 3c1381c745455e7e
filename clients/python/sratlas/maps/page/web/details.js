// The views of one thing: a stored formula, a typed one, a run's model, or a cluster.

import { parseTyped, treeOf } from "./catalogue.js";
import { curves } from "./curves.js";
import { centres, clusterRank, data, members, placeOf, points, scored, thinned } from "./data.js";
import { copying, html, menu, note, present } from "./dom.js";
import { evaluator, leastSquares } from "./evaluate.js";
import { bases, basis, nearestTo, twinsOf } from "./likeness.js";
import { view } from "./map.js";
import { Unreadable } from "./parse.js";
import { clusterFacts, fitOf, link, list, pointPin, pointRow } from "./rows.js";
import { mappedRuns, runs } from "./runs.js";
import { positionIn, set, state, watch } from "./state.js";
import { count, counted, figure, joined } from "./words.js";

const DRAWN_MEMBERS = 10;

const formulaBox = (text) => html("code", { id: "formula" }, text);
const copyButton = (text) => copying(html("button", { id: "copy" }, "Copy"), () => text);
const zoomButton = (places) =>
  html(
    "button",
    { id: "zoom", title: "Zoom the map to it", onclick: () => view().frame(places) },
    "Zoom",
  );

/** Each fact is a label, its value, and a remark. */
const facts = (...entries) =>
  html(
    "dl",
    { class: "facts" },
    entries
      .filter((entry) => entry)
      .map(([label, value, remark]) =>
        html(
          "div",
          {},
          html("dt", {}, label),
          html("dd", { class: "figure" }, value),
          html("dd", { class: "note" }, remark),
        ),
      ),
  );

const clusterFact = (cluster) => [
  "Cluster",
  link({ cluster }, { id: "cluster", "aria-label": `Cluster ${cluster}` }, `${cluster}`),
  clusterFacts(cluster),
];

function absent(panel, what) {
  panel.heading("Not in this page");
  panel.add(note(`The link names ${what} that this page does not hold.`));
}

/** Returns a text's tree, or else an error whose message says why it cannot be read. */
export function tried(parse, text) {
  try {
    return { tree: parse(text) };
  } catch (error) {
    if (error instanceof Unreadable) return { error };
    throw error;
  }
}

/** Lists the nearest formulas, and returns their marks. */
export function addNearest(panel, { nearest, words }) {
  const options = bases.map(({ name, words }) => [name, words]);
  panel.add(
    html("h3", {}, "Nearest formulas"),
    bases.length > 1
      ? menu("basis", "Correlation r on", options, basis().name, (basis) => set({ basis }))
      : note(`r is the correlation on ${words}.`),
  );
  if (!nearest.length) {
    panel.add(note("There are none, because it is constant or has no value there."));
    return {};
  }
  const rows = nearest.map(({ point, r }, at) =>
    pointRow(point, {
      number: at + 1,
      value: `r ${figure(r)}`,
      detail: joined(fitOf(point), `cluster ${data.clusters[point]}`),
    }),
  );
  const remarks = present([
    bases.length > 1 &&
      basis().name === "data" &&
      "The map was laid out on other inputs, so these may lie far apart on it.",
    nearest.some(({ r }) => r < 0) && "A negative r marks a mirror image.",
    thinned && "Only the formulas shown are compared.",
  ]);
  panel.add(remarks.length && note(remarks.join(" ")), list(rows, "Nearest formulas"));
  return { pins: nearest.map(({ point }) => pointPin(point)), key: { pin: "the nearest" } };
}

/** Plots a formula, then finds its nearest and adds them to the plot and the list. */
async function addBehaviour(panel, subject, point) {
  const plot = curves(
    { name: "this formula", othersName: "its nearest", ...subject },
    panel.signal,
  );
  panel.add(plot.element);
  const found = await panel.wait(nearestTo(subject.tree, point));
  plot.accompany(found.nearest.map(({ point }) => treeOf(point)));
  return addNearest(panel, found);
}

const ringed = (chosen, words, more = {}) => ({
  ...more,
  chosen,
  key: { chosen: words, ...more.key },
});

export async function formulaView(panel, how) {
  const point = data.ids.indexOf(Number(state.formula));
  if (point < 0) return absent(panel, "a formula");
  const [text, place] = [data.texts[point], placeOf(point)];
  const rank = scored && 1 + data.r2.indexOf(data.r2[point]);
  panel.heading("Formula", copyButton(text), zoomButton([place]));
  panel.add(
    formulaBox(text),
    facts(
      scored && [
        "R²",
        figure(data.r2[point]),
        `rank ${count(Math.max(1, rank))} of ${count(points.length)}${thinned ? " shown" : ""}`,
      ],
      ["Length", count(data.lengths[point]), data.lengths[point] === 1 ? "node" : "nodes"],
      clusterFact(data.clusters[point]),
    ),
  );
  panel.mark(ringed(place, "this formula"));
  if (how === "go") view().reveal(place);
  const subject = { tree: treeOf(point), predicts: data.predicts };
  const marks = await addBehaviour(panel, subject, point);
  panel.mark(ringed(place, "this formula", marks));
  const twins = twinsOf(point);
  if (!twins.length) return;
  panel.add(
    html("h3", {}, "Twins"),
    note("These behave just the same on the map's inputs, and share its dot."),
  );
  panel.longList(twins, (twin) => pointRow(twin), "Twins");
}

/** The R² of a tree on the page's rows, if it has them and the tree has a value on each. */
function fitOnRows(tree) {
  const outputs = data.rows?.y && evaluator(data.rows.columns)(tree);
  return outputs?.every(Number.isFinite) ? leastSquares(outputs, data.rows.y).r2 : undefined;
}

export async function typedView(panel) {
  const { tree } = tried(parseTyped, state.typed);
  if (!tree) return absent(panel, "a formula");
  const r2 = fitOnRows(tree);
  panel.heading("Your formula", copyButton(state.typed));
  panel.add(
    formulaBox(state.typed),
    r2 !== undefined && facts(["R²", figure(r2), `on the ${data.rows.y.length} rows in this page`]),
  );
  panel.mark(await addBehaviour(panel, { tree }));
}

export async function modelView(panel, how) {
  const [which, index] = state.model.split("_");
  const run = runs[positionIn(runs, which)];
  const model = run?.models[positionIn(run.models, index)];
  if (!model) return absent(panel, "a model");
  const place = centres[model.cluster];
  panel.heading("Model", copyButton(model.text), place && zoomButton([place]));
  panel.add(
    html("p", {}, html("b", { class: "run", style: `--run: ${run.colour}` }, run.name)),
    formulaBox(model.text),
    facts(
      ["R²", figure(model.scaled_r2), `scaled, and ${figure(model.r2)} as it stands`],
      [
        "Generation",
        model.generation < 0 ? "last" : `${model.generation}`,
        counted(model.length, "node"),
      ],
      place ? clusterFact(model.cluster) : ["Cluster", "none", "it is unmatched"],
    ),
  );
  const words = place && "its cluster";
  panel.mark(ringed(place, words));
  if (place && how === "go") view().reveal(place);
  const { tree, error } = tried(run.parse, model.text);
  if (error) return panel.add(note(`It cannot be drawn, because ${error.message}.`));
  panel.mark(ringed(place, words, await addBehaviour(panel, { tree })));
}

/** Says how many individuals each run on the map has in a cluster, and follows the generation. */
function visitors(cluster, signal) {
  const element = html("ul", { id: "visitors" });
  const line = (run) => {
    const { turn } = run;
    const first = run.firstVisits.get(cluster);
    const here = count(run.occupied(turn).get(cluster) ?? 0);
    return html(
      "li",
      {},
      html("b", { class: "run", style: `--run: ${run.colour}` }, run.name),
      first === undefined
        ? "never came here"
        : joined(
            turn >= 0 &&
              `${here} of ${count(run.courses.individuals[turn])} here in generation ${run.generations[turn]}`,
            `first visit in generation ${first}`,
          ),
    );
  };
  const update = () => element.replaceChildren(...present(mappedRuns().map(line)));
  update();
  watch(["generation"], update, signal);
  return element;
}

/** Returns the first point and some from all through the list, of which no two are twins. */
function sampled(own) {
  const distinct = [...Map.groupBy(own, (point) => data.twins[point]).values()].map(
    ([point]) => point,
  );
  const step = Math.ceil(distinct.length / DRAWN_MEMBERS);
  return distinct.filter((_, at) => at % step === 0);
}

export function clusterView(panel, how) {
  const cluster = positionIn(members, state.cluster);
  if (cluster === undefined) return absent(panel, "a cluster");
  const own = members[cluster];
  const [first, ...next] = sampled(own).map(treeOf);
  const name = scored ? "its best formula" : "its shortest formula";
  const subject = {
    tree: first,
    name,
    othersName: counted(next.length, "other"),
    predicts: data.predicts,
  };
  const plot = curves(subject, panel.signal);
  plot.accompany(next);
  panel.heading(`Cluster ${cluster}`, zoomButton(own.map(placeOf)));
  panel.add(
    facts(
      scored && [
        "Mean R²",
        figure(data.means[cluster]),
        `rank ${count(clusterRank(cluster))} of ${count(members.length)}`,
      ],
      scored && ["Best R²", figure(data.r2[own[0]])],
      [
        "Formulas",
        count(data.sizes[cluster]),
        own.length < data.sizes[cluster] && `${count(own.length)} shown`,
      ],
    ),
    visitors(cluster, panel.signal),
    plot.element,
    html("h3", {}, scored ? "Its formulas, the best first" : "Its formulas, the shortest first"),
  );
  panel.longList(own, (point) => pointRow(point), "Members");
  // A run's disc must stay readable, so the members are not drawn over it.
  const dots = mappedRuns().length ? [] : own;
  panel.mark(
    ringed(centres[cluster], "this cluster", {
      dots,
      key: { marked: dots.length && "its formulas" },
    }),
  );
  if (how === "go") view().reveal(centres[cluster]);
}
