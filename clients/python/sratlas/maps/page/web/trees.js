// Formulas as trees in one normal form, in which the order of terms and factors does not matter.
//
// Each distinct tree exists once, so two spellings of a formula give the very same object. A
// difference is a sum with a `neg`, and a quotient is a product with an `inv`.

const known = new Map();

/** A power is multiplied out up to this many factors, so that x**2 finds x*x. */
const MOST_FACTORS = 12;

function node(kind, children, value = "") {
  let key = kind + value;
  for (const child of children) key += `,${child.id}`;
  let found = known.get(key);
  if (!found) {
    found = { id: known.size, kind, children, value, uses: 0 };
    known.set(key, found);
    for (const child of children) child.uses++;
  }
  return found;
}

export const number = (value) => node("number", [], value);
export const variable = (column) => node("variable", [], column);

const ONE = number(1);
const partsOf = (tree, kind) => (tree.kind === kind ? tree.children : [tree]);
const inOrder = (a, b) => a.id - b.id;
const chain = (kind, parts) => (parts.length === 1 ? parts[0] : node(kind, parts.sort(inOrder)));

export const negated = (tree) => (tree.kind === "neg" ? tree.children[0] : node("neg", [tree]));

export function inverted(tree) {
  if (tree.kind === "neg") return negated(inverted(tree.children[0]));
  if (tree.kind === "mul") return product(tree.children.map(inverted));
  return tree.kind === "inv" ? tree.children[0] : node("inv", [tree]);
}

export function sum(terms) {
  const parts = [];
  for (const term of terms) parts.push(...partsOf(term, "add"));
  return chain("add", parts);
}

export function product(factors) {
  const parts = [];
  let negative = false;
  for (const factor of factors) {
    const magnitude = factor.kind === "neg" ? factor.children[0] : factor;
    negative = negative !== (magnitude !== factor);
    if (magnitude !== ONE) parts.push(...partsOf(magnitude, "mul"));
  }
  const whole = parts.length ? chain("mul", parts) : ONE;
  return negative ? negated(whole) : whole;
}

function power(base, exponent) {
  const magnitude = exponent.kind === "neg" ? exponent.children[0] : exponent;
  const times = magnitude.kind === "number" ? magnitude.value : NaN;
  const factors = partsOf(base.kind === "neg" ? base.children[0] : base, "mul").length;
  if (!Number.isInteger(times) || times * factors > MOST_FACTORS)
    return node("pow", [base, exponent]);
  const whole = product(Array(times).fill(base));
  return magnitude === exponent ? whole : inverted(whole);
}

const REWRITTEN = {
  add: (a, b) => sum([a, b]),
  sub: (a, b) => sum([a, negated(b)]),
  mul: (a, b) => product([a, b]),
  div: (a, b) => product([a, inverted(b)]),
  neg: negated,
  inv: inverted,
  pow: power,
  square: (a) => power(a, number(2)),
  cube: (a) => power(a, number(3)),
};

/** Applies an operator of Python's table, by its name there. */
export const call = (name, children) => REWRITTEN[name]?.(...children) ?? node(name, children);

/** Returns a test of whether a tree holds `part`, which may be some of a sum's or product's. */
export function containing(part) {
  const answers = new Int8Array(known.size);
  const loose = part.kind === "add" || part.kind === "mul";
  const among = ({ children }) => {
    let found = 0; // both lists are in order
    for (const child of children) found += child === part.children[found];
    return found === part.children.length;
  };
  const holds = (tree) => {
    answers[tree.id] ||=
      tree === part ||
      (loose && tree.kind === part.kind && among(tree)) ||
      tree.children.some(holds)
        ? 1
        : -1;
    return answers[tree.id] > 0;
  };
  return holds;
}

/** Returns the columns that a tree uses, in rising order. */
export function columnsOf(tree) {
  const parts = new Set([tree]);
  for (const part of parts) for (const child of part.children) parts.add(child);
  const variables = [...parts].filter((part) => part.kind === "variable");
  return variables.map((part) => part.value).sort((a, b) => a - b);
}
