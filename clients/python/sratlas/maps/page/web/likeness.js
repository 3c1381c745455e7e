// Which stored formulas behave most like a formula, and the inputs on which that is judged.

import { gently, parsed, treeOf } from "./catalogue.js";
import { data, points } from "./data.js";
import { evaluator, standardise } from "./evaluate.js";
import { state } from "./state.js";
import { count, short } from "./words.js";

const NEIGHBOURS = 8;
const MADE_UP_POINTS = 100;

/** Subtrees with this many uses are evaluated only once. Keeping all would take a gigabyte. */
const SHARED = 4;

/** Shorter formulas come first, so that they win ties. */
const candidates = points.toSorted((a, b) => data.ids[a] - data.ids[b]);

/** Some inputs, with the `words` for them, on which formulas are compared. */
class Basis {
  #evaluating;

  constructor(name, words, columns) {
    Object.assign(this, { name, words, columns, size: columns[0].length });
  }

  /** Resolves to the phenotypes of the candidates, one after another. */
  phenotypes() {
    const { columns, size } = this;
    this.#evaluating ??= parsed().then(async () => {
      const units = new Float32Array(candidates.length * size);
      const outputs = evaluator(columns, SHARED);
      await gently(candidates, (point, row) =>
        standardise(outputs(treeOf(point)), units.subarray(row * size, (row + 1) * size)),
      );
      return units;
    });
    return this.#evaluating;
  }

  /** Resolves to the points with the largest |r|, as `{ point, r }`, with no twins of `own`. */
  async nearest(tree, own) {
    const { columns, size } = this;
    const query = new Float32Array(size);
    if (!standardise(evaluator(columns)(tree), query)) return [];
    const units = await this.phenotypes();
    const best = [];
    let least = 0;
    candidates.forEach((point, row) => {
      // Rounding keeps noise from outweighing shortness.
      const r = Math.round(dot(query, units, row * size) * 1e6) / 1e6;
      const twin = (other) => data.twins[other] === data.twins[point];
      if (Math.abs(r) <= least || twin(own) || best.some((other) => twin(other.point))) return;
      best.push({ point, r });
      best.sort((a, b) => Math.abs(b.r) - Math.abs(a.r)).splice(NEIGHBOURS);
      least = best.length === NEIGHBOURS ? Math.abs(best.at(-1).r) : 0;
    });
    return best;
  }
}

function dot(query, units, start) {
  let total = 0;
  for (let i = 0; i < query.length; i++) total += query[i] * units[start + i];
  return total;
}

/** Spreads points evenly over each column's range, in a different order for each column. */
function madeUp() {
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % (2 ** 31 - 1); // Park and Miller's generator
    return seed;
  };
  return data.ranges.map(([low, high]) =>
    Array.from({ length: MADE_UP_POINTS }, (_, i) => [random(), (i + 0.5) / MADE_UP_POINTS])
      .sort(([a], [b]) => a - b)
      .map(([, share]) => low + share * (high - low)),
  );
}

function dataBasis() {
  const { rows, ranges } = data;
  if (rows)
    return new Basis("data", `the ${rows.columns[0].length} rows in this page`, rows.columns);
  const span = `your range, ${ranges[0].map((end) => short(end)).join(" to ")}`;
  return new Basis("data", ranges.length > 1 ? "made-up points in your ranges" : span, madeUp());
}

function atlasBasis() {
  const [first, ...others] = data.inputs;
  const span = others.length
    ? `${count(first.length)} inputs`
    : `range, ${short(first[0])} to ${short(first.at(-1))}`;
  return new Basis("atlas", `the map's ${span}`, data.inputs);
}

/** Formulas that agree on the map's inputs may differ on the user's, so those come first. */
export const bases = [
  (data.target || !data.inputs) && dataBasis(),
  data.inputs && atlasBasis(),
].filter(Boolean);

export const basis = () => bases.find(({ name }) => name === state.basis) ?? bases[0];

/** Resolves to a tree's `nearest`, and the `words` for the inputs. `own` is its point, if any. */
export async function nearestTo(tree, own) {
  if (own === undefined || !data.neighbours) {
    return { words: basis().words, nearest: await basis().nearest(tree, own) };
  }
  const each = data.neighbours.length / points.length;
  const stored = Array.from({ length: each }, (_, i) => ({
    point: data.neighbours[own * each + i],
    r: data.correlations[own * each + i] / 10_000,
  }));
  return {
    words: "the rows that the atlas was built on",
    nearest: stored.filter(({ point }) => point >= 0),
  };
}

export const twinsOf = (point) =>
  points.filter((other) => data.twins[other] === data.twins[point] && other !== point);
