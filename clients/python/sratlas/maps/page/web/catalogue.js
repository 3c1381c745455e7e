// Finding stored formulas: by their trees and by their parts.

import { data, points, spellings } from "./data.js";

import { numbered, parser, Unreadable } from "./parse.js";
import { containing, number } from "./trees.js";

const parseStored = parser(numbered(spellings));

/** The names that can be typed. Where they clash, the spelling that the page shows wins. */
const typedNames = new Map([
  ["x", 0],
  ...numbered(spellings.map((_, column) => `x${column}`)),
  ...numbered(data.variables.map((name) => name.replaceAll(" ", "_"))),
  ...numbered(data.variables),
  ...numbered(spellings),
]);
export const parseTyped = parser(typedNames, true);

const trees = [];

export function treeOf(point) {
  try {
    trees[point] ??= parseStored(data.texts[point]);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    trees[point] = number(NaN); // an expression of the builder's own may be too deep to read
  }
  return trees[point];
}

/** Does something for each item, and lets the browser draw and answer keys in between. */
export async function gently(items, work) {
  for (let at = 0; at < items.length;) {
    await new Promise((resolve) => setTimeout(resolve));
    for (const end = performance.now() + 24; at < items.length && performance.now() < end; at++) {
      work(items[at], at);
    }
  }
}

let parsing;

/** Resolves once every stored formula has its tree. */
export function parsed() {
  parsing ??= gently(points, treeOf);
  return parsing;
}

/** Resolves to the point that is this tree, if there is one, and the others that contain it. */
export async function lookUp(tree) {
  await parsed();
  const holds = containing(tree);
  const holders = points.filter((point) => holds(trees[point]));
  const same = holders.findLast((point) => trees[point] === tree);
  return { same, holders: holders.filter((point) => point !== same) };
}
