// The outputs of trees on columns of numbers, and how alike two outputs are.

import { data } from "./data.js";
import { FUNCTIONS } from "./functions.js";
import { numbered, parser } from "./parse.js";

const parseForm = parser(numbered(["x0", "x1", "x2"]));

/** As in Python: values that vary by less than this share of their size are constant. */
const NOISE = 1e-12;

/** Returns a function from a tree to its outputs. It keeps those of subtrees with `kept` uses. */
export function evaluator(columns, kept = 2) {
  const size = columns[0].length;
  const remembered = new Map();

  function chained({ kind, children }) {
    const result = new Float64Array(size).fill(kind === "add" ? 0 : 1);
    for (const child of children) {
      const opposite = child.kind === (kind === "add" ? "neg" : "inv");
      const values = outputs(opposite ? child.children[0] : child);
      if (kind === "add" && opposite) for (let i = 0; i < size; i++) result[i] -= values[i];
      else if (kind === "add") for (let i = 0; i < size; i++) result[i] += values[i];
      else if (opposite) for (let i = 0; i < size; i++) result[i] /= values[i];
      else for (let i = 0; i < size; i++) result[i] *= values[i];
    }
    return result;
  }

  function computed(tree) {
    const { kind, children, value } = tree;
    if (kind === "number") return new Float64Array(size).fill(value);
    if (kind === "variable") return Float64Array.from(columns[value]);
    if (kind === "add" || kind === "mul") return chained(tree);
    if (kind === "neg" || kind === "inv") {
      return chained({ kind: kind === "neg" ? "add" : "mul", children: [tree] });
    }
    const [a, b, c] = children.map(outputs);
    const apply = FUNCTIONS[kind];
    if (!apply) return evaluator([a, b, c])(parseForm(data.language.forms[kind]));
    const result = new Float64Array(size);
    if (!b) for (let i = 0; i < size; i++) result[i] = apply(a[i]);
    else if (!c) for (let i = 0; i < size; i++) result[i] = apply(a[i], b[i]);
    else for (let i = 0; i < size; i++) result[i] = apply(a[i], b[i], c[i]);
    return result;
  }

  function outputs(tree) {
    const values = remembered.get(tree) ?? computed(tree);
    if (tree.uses >= kept || tree.kind === "variable") remembered.set(tree, values);
    return values;
  }

  return outputs;
}

/**
 * Writes outputs to `unit` with zero mean and unit length, and returns whether they vary.
 *
 * As in the atlas, a value that is not finite counts as the mean. The dot product of two such
 * phenotypes is their correlation.
 */
export function standardise(values, unit) {
  const size = values.length;
  let peak = 0;
  for (let i = 0; i < size; i++) {
    if (Math.abs(values[i]) > peak && Number.isFinite(values[i])) peak = Math.abs(values[i]);
  }
  // Dividing by the peak keeps the squares from overflowing.
  let total = 0;
  let defined = 0;
  for (let i = 0; i < size; i++) {
    if (!Number.isFinite(values[i])) continue;
    total += values[i] / peak;
    defined++;
  }
  const mean = total / defined;
  let squares = 0;
  for (let i = 0; i < size; i++) {
    if (Number.isFinite(values[i])) squares += (values[i] / peak - mean) ** 2;
  }
  const varies = Math.sqrt(squares / size) > NOISE;
  const scale = 1 / Math.sqrt(squares);
  for (let i = 0; i < size; i++) {
    unit[i] = varies && Number.isFinite(values[i]) ? (values[i] / peak - mean) * scale : 0;
  }
  return varies;
}

/** Returns the `slope` and `offset` that fit x to y where both are finite, and that fit's `r2`. */
export function leastSquares(x, y) {
  const rows = [...x.keys()].filter((i) => Number.isFinite(x[i]) && Number.isFinite(y[i]));
  const [a, b] = [x, y].map((values) => {
    const own = rows.map((i) => values[i]);
    const mean = own.reduce((total, value) => total + value / own.length, 0);
    const unit = new Float64Array(own.length);
    standardise(own, unit);
    return {
      mean,
      unit,
      spread: own.reduce((total, value, i) => total + unit[i] * (value - mean), 0),
    };
  });
  const r = a.unit.reduce((total, value, i) => total + value * b.unit[i], 0);
  const slope = a.spread ? (r * b.spread) / a.spread : 0;
  return { slope, offset: b.mean - slope * a.mean, r2: r * r };
}
