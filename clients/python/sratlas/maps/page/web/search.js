// The view of a search: the formula itself, what behaves like it, and what contains it.

import { lookUp, parseTyped } from "./catalogue.js";
import { data, placeOf, points, spellings, thinned } from "./data.js";
import { addNearest, tried } from "./details.js";
import { html, note } from "./dom.js";
import { nearestTo } from "./likeness.js";
import { list, pointRow, row } from "./rows.js";
import { state } from "./state.js";
import { counted } from "./words.js";

/** More marks than this would hide the map. */
const MARKED = 200;

const bare = (text) => text.toLowerCase().replace(/\s/g, "");
let bareTexts;

function addHolders(panel, holders, verb) {
  const label = `${counted(holders.length, "formula")} ${verb}`;
  panel.add(html("h3", {}, label));
  panel.longList(holders, (point) => pointRow(point), "Formulas that contain it");
}

/** A text that is not yet a formula, such as a function's name, is looked for letter by letter. */
function searchLetters(panel, error) {
  const wanted = bare(state.search);
  bareTexts ??= data.texts.map(bare);
  const holders = points.filter((point) => bareTexts[point].includes(wanted));
  const names = `${spellings.slice(0, 12).join(", ")}${spellings.length > 12 ? ", …" : ""}`;
  panel.add(
    html("p", { id: "verdict" }, `This is not a whole formula: ${error.message}.`),
    !holders.length && note(`The variable${spellings.length > 1 ? "s are" : " is"} ${names}.`),
  );
  addHolders(panel, holders, "with this text");
  panel.mark({
    dots: holders.slice(0, MARKED),
    key: { marked: holders.length && "the first found" },
  });
}

export async function searchView(panel) {
  panel.heading("Search");
  const { tree, error } = tried(parseTyped, state.search);
  if (error) return searchLetters(panel, error);

  const { same, holders } = await panel.wait(lookUp(tree));
  const stored = same !== undefined;
  const typed = state.search.trim();
  const own = stored
    ? pointRow(same, { detail: `cluster ${data.clusters[same]}` })
    : row({ opened: { typed }, title: html("code", {}, typed), value: "Plot it" });
  const absent = thinned
    ? "It is not among the formulas shown."
    : "It is not stored in this atlas.";
  const verdict = html("p", { id: "verdict" }, stored ? "It is on the map." : absent);
  panel.add(verdict, list([own], "The formula"));

  const found = await panel.wait(nearestTo(tree, same));
  const { pins, key } = addNearest(panel, found);
  if (!stored && Math.abs(found.nearest[0]?.r) === 1)
    verdict.append(" Its nearest behaves just the same.");
  if (holders.length) addHolders(panel, holders, "with it as a part");
  const dots = holders.slice(0, MARKED);
  panel.mark({
    pins,
    dots,
    chosen: stored && placeOf(same),
    key: {
      chosen: stored && "this formula",
      ...key,
      marked: dots.length && "the first that contain it",
    },
  });
}
