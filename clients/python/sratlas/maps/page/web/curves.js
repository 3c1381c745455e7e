// The plot of a formula and of some like it: over the rows if the page has them, or else by itself.

import { chart, extent, padded } from "./chart.js";
import { data, spellings, targetName } from "./data.js";
import { html, menu, note, present } from "./dom.js";
import { evaluator, leastSquares } from "./evaluate.js";
import { set, state, watch } from "./state.js";
import { columnsOf } from "./trees.js";
import { short } from "./words.js";

const STEPS = 400;
const OBSERVED = "observed";
const several = data.variables.length > 1;
const observed = data.rows?.y;

function columnTitle(column) {
  const name = data.variables[column];
  return name === spellings[column] ? name : `${name} (${spellings[column]})`;
}

/** Where a column is held: in the middle of its range, but not at 0, which would flatten products. */
const restingAt = ([low, high]) =>
  low < 0 && high > 0 ? (high < -low ? low : high) / 2 : (low + high) / 2;

/** Returns columns in which one runs through its range, while the others are held. */
const sweep = (moving) =>
  data.ranges.map(([low, high], column) =>
    column === moving
      ? Array.from({ length: STEPS }, (_, i) => low + ((high - low) * (i + 0.5)) / STEPS)
      : Array(STEPS).fill(restingAt([low, high])),
  );

const scaled = (values, { slope, offset }) => values.map((value) => slope * value + offset);
const fitted = (values, to) => scaled(values, leastSquares(values, to));

/** Predictions against observations, or both against a column. */
function overRows({ tree, others, name, othersName, predicts }, against) {
  const onRows = evaluator(data.rows.columns);
  const fitOf = (tree) =>
    predicts ? { slope: 1, offset: 0 } : leastSquares(onRows(tree), observed);
  const fit = fitOf(tree);
  const range = padded(extent(observed), 0.12);
  const scaling = `${short(fit.slope)} × formula ${fit.offset < 0 ? "−" : "+"} ${short(Math.abs(fit.offset))}`;
  const missing = onRows(tree).filter((value) => !Number.isFinite(value)).length;
  const remark = [
    !predicts &&
      missing < observed.length &&
      `Fitted to the ${observed.length} rows in this page as ${scaling}.`,
    missing && `It has no value on ${missing} of the rows.`,
  ];
  const predicted = scaled(onRows(tree), fit);
  if (against === OBSERVED) {
    return {
      x: { title: `observed ${targetName}`, range },
      y: { title: `predicted ${targetName}`, range },
      series: [
        { x: range, y: range, kind: "guide" },
        { x: observed, y: predicted, kind: "chosen dots" },
      ],
      key: { "chosen dots": name, guide: "a perfect fit" },
      remark,
    };
  }
  const x = data.rows.columns[against];
  const axes = {
    x: { title: columnTitle(against), range: padded(extent(x), 0.03) },
    y: { title: targetName, range },
  };
  const rows = { x, y: observed, kind: "observed dots" };
  if (several) {
    const series = [rows, { x, y: predicted, kind: "chosen dots" }];
    return { ...axes, series, key: { "chosen dots": name, "observed dots": "observed" }, remark };
  }
  const grid = sweep(0);
  const onGrid = evaluator(grid);
  const line = (tree, kind) => ({
    x: grid[0],
    y: scaled(onGrid(tree), fitOf(tree)),
    kind,
  });
  return {
    ...axes,
    series: [...others.map((other) => line(other, "other")), rows, line(tree, "chosen")],
    key: { chosen: name, other: others.length && othersName, "observed dots": "observed" },
    remark,
  };
}

/** The formula's own values along one column. */
function alone({ tree, others, name, othersName, predicts }, column) {
  const grid = sweep(column);
  const [x, outputs] = [grid[column], evaluator(grid)];
  const y = outputs(tree);
  const held = columnsOf(tree).filter((other) => other !== column);
  const at = held.map((other) => `${data.variables[other]} at ${short(grid[other][0])}`);
  const series = others.map((other) => ({
    x,
    y: predicts ? outputs(other) : fitted(outputs(other), y),
    kind: "other",
  }));
  return {
    x: { title: columnTitle(column), range: data.ranges[column] },
    y: {
      title: predicts ? `predicted ${data.target ?? "target"}` : "the formula's value",
      range: padded(extent(y, true), 0.12),
    },
    series: [...series, { x, y, kind: "chosen" }],
    key: {
      chosen: name,
      other: others.length && `${othersName}${predicts ? "" : ", scaled to it"}`,
    },
    remark: [
      !y.some(Number.isFinite) && "It has no value in this range.",
      at.length &&
        `The other columns stay fixed: ${at.slice(0, 8).join(", ")}${at.length > 8 ? ", and so on" : ""}.`,
      data.target && "To see the data too, make the page with --include-rows.",
    ],
  };
}

/**
 * Returns the plot's `element`, and `accompany` to add the trees of similar formulas.
 *
 * `name` and `othersName` are for the key. A formula that `predicts` is in the target's units.
 */
export function curves(subject, signal) {
  const used = columnsOf(subject.tree);
  const columns = observed || !used.length ? [...data.variables.keys()] : used;
  const options = columns.map((column) => [`${column}`, columnTitle(column)]);
  if (observed) options.splice(several ? 0 : 1, 0, [OBSERVED, `observed ${targetName}`]);
  const against = () => (options.find(([value]) => value === state.against) ?? options[0])[0];

  const plot = chart(signal);
  const [key, remark] = [html("p", { class: "key" }), note()];
  const choice = menu("against", "Plot against", options, against(), (against) => set({ against }));
  let others = [];

  function show() {
    const chosen = against() === OBSERVED ? OBSERVED : Number(against());
    const content = (observed ? overRows : alone)({ ...subject, others }, chosen);
    plot.show(content);
    choice.querySelector("select").value = against();
    const entries = Object.entries(content.key).map(
      ([kind, words]) => words && html("span", {}, html("i", { class: `stroke ${kind}` }), words),
    );
    key.replaceChildren(...present(entries));
    remark.textContent = present(content.remark).join(" ");
  }

  show();
  watch(["against"], show, signal);
  return {
    element: html(
      "section",
      { id: "plot" },
      options.length > 1 && choice,
      plot.element,
      key,
      remark,
    ),
    accompany(trees) {
      others = trees;
      show();
    },
  };
}
