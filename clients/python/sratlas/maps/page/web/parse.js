// Reading infix, as sratlas prints it and as people type it. No text is ever run as code.

import { data } from "./data.js";
import { call, inverted, negated, number, product, sum, variable } from "./trees.js";

const meanings = new Map(Object.entries(data.language.meanings));
const constants = new Map(Object.entries({ ...data.language.constants, inf: Infinity, nan: NaN }));

const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`;
const WORD = String.raw`[\p{ID_Start}_]\p{ID_Continue}*`;
const TOKEN = `${NUMBER}|${WORD}|\`(?:[^\`]|\`\`)*\`|\\*\\*|[<>]=|\\S`;
const IS_NUMBER = new RegExp(`^${NUMBER}$`, "u");
const IS_WORD = new RegExp(`^${WORD}$`, "u");
const COMPARISONS = { "<": "less", ">": "greater", "<=": "less_equal", ">=": "greater_equal" };
const TYPESET = { "−": "-", "×": "*", "·": "*", "÷": "/", "^": "**" };
const SIGNS = new Map(Object.entries(TYPESET));

/** Its message says why a text cannot be read. */
export class Unreadable extends Error {}

/**
 * Returns a function from a text to its tree. `names` is a Map from names to columns.
 *
 * With `lenient`, a name of several words needs no backticks, and case does not matter.
 */
export function parser(names, lenient = false) {
  const odd = [...names.keys()].filter((name) => /\p{L}/u.test(name) && !IS_WORD.test(name));
  const spelt = (lenient ? odd : [])
    .sort((a, b) => b.length - a.length)
    .map((name) => `${name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}(?!\\p{ID_Continue})`);
  const tokens = new RegExp([...spelt, TOKEN].join("|"), lenient ? "giu" : "gu");
  const caseless = new Map(lenient ? [...names].map(([name, i]) => [name.toLowerCase(), i]) : []);

  function leaf(token) {
    if (IS_NUMBER.test(token)) return number(Number(token));
    const name = token[0] === "`" ? token.slice(1, -1).replaceAll("``", "`") : token;
    if (!names.has(name) && constants.has(token)) return number(constants.get(token));
    const column = names.get(name) ?? caseless.get(name.toLowerCase());
    if (column !== undefined) return variable(column);
    if (meanings.has(token.toLowerCase()))
      throw new Unreadable(`“${token}” needs brackets after it`);
    if (token.length > 1 || IS_WORD.test(token))
      throw new Unreadable(`“${name}” is not a variable here`);
    throw new Unreadable(`“${token}” is out of place`);
  }

  return (text) => {
    try {
      return read(
        (text.match(tokens) ?? []).map((token) => SIGNS.get(token) ?? token),
        leaf,
      );
    } catch (error) {
      throw error instanceof RangeError ? new Unreadable("it is nested too deeply") : error;
    }
  };
}

/** Recursive descent, with Python's precedence. */
function read(tokens, leaf) {
  let at = 0;
  const takes = (token) => tokens[at] === token && ++at;

  function comparison() {
    const left = terms();
    return Object.hasOwn(COMPARISONS, tokens[at])
      ? call(COMPARISONS[tokens[at++]], [left, terms()])
      : left;
  }

  function terms() {
    const parts = [factors()];
    while (tokens[at] === "+" || tokens[at] === "-") {
      parts.push(tokens[at++] === "+" ? factors() : negated(factors()));
    }
    return parts.length > 1 ? sum(parts) : parts[0];
  }

  function factors() {
    const parts = [signed()];
    while (tokens[at] === "*" || tokens[at] === "/") {
      parts.push(tokens[at++] === "*" ? signed() : inverted(signed()));
    }
    return parts.length > 1 ? product(parts) : parts[0];
  }

  function signed() {
    if (takes("-")) return negated(signed());
    if (takes("+")) return signed();
    const base = atom();
    return takes("**") ? call("pow", [base, signed()]) : base;
  }

  function atom() {
    if (at === tokens.length) throw new Unreadable("it ends too soon");
    if (takes("(")) return closed(comparison());
    const token = tokens[at++];
    if (!(tokens[at] === "(" && IS_WORD.test(token))) return leaf(token);
    const name = meanings.get(token.toLowerCase());
    if (!name) throw new Unreadable(`“${token}” is not a known function`);
    at++;
    const children = [comparison()];
    while (takes(",")) children.push(comparison());
    const arity = data.language.arities[name];
    if (children.length === arity) return closed(call(name, children));
    throw new Unreadable(`“${token}” takes ${arity} argument${arity > 1 ? "s" : ""}`);
  }

  function closed(tree) {
    if (takes(")")) return tree;
    throw at === tokens.length ? new Unreadable("a bracket is not closed") : leftOver();
  }

  const leftOver = () =>
    new Unreadable(
      /^[\p{L}\d_`(]/u.test(tokens[at])
        ? `a sign such as * is missing before “${tokens[at]}”`
        : `“${tokens[at]}” is out of place`,
    );

  const tree = comparison();
  if (at < tokens.length) throw leftOver();
  return tree;
}

/** Returns the Map that `parser` takes, from a name for each column. */
export const numbered = (names) => new Map(names.map((name, column) => [name, column]));
