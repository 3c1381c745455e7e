// The rows of the panel's lists. Each is a link, and the arrow keys move between them.

import { centres, data, members, placeOf, scored } from "./data.js";
import { html } from "./dom.js";
import { address, CLOSED, go } from "./state.js";
import { abridged, counted, figure, joined } from "./words.js";

/** So many rows of a list have a numbered pin on the map. */
export const PINNED = 10;

export const code = (text) => html("code", {}, abridged(text));

export const fitOf = (point) => scored && `R² ${figure(data.r2[point])}`;

export const clusterFacts = (cluster) =>
  joined(
    counted(data.sizes[cluster], "formula"),
    scored && `mean R² ${figure(data.means[cluster])}`,
  );

/** Returns the change of state that opens a point or a cluster. */
export const opening = ({ point, cluster }) =>
  point === undefined ? { cluster } : { formula: data.ids[point] };

export const pointPin = (point) => ({ point, place: placeOf(point) });
export const clusterPin = (cluster) => ({ cluster, place: centres[cluster] });

export function link(opened, attributes, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(opened);
  };
  const href = address({ ...CLOSED, ...opened });
  return html("a", { href, onclick, ...attributes }, children);
}

/** The `place` on the map of each row that has one. */
export const places = new WeakMap();

/** A row has a `title`, its own figure as `value`, `detail` below, and maybe a pin's `number`. */
export function row({ opened, place, number, title, value, detail }) {
  const element = link(
    opened,
    { class: "row", tabindex: -1 },
    number && html("span", { class: number <= PINNED ? "number pinned" : "number" }, `${number}`),
    html("span", { class: "title" }, title),
    value && html("span", { class: "value" }, value),
    detail && html("span", { class: "detail" }, detail),
  );
  places.set(element, place);
  return element;
}

export const pointRow = (point, own = {}) =>
  row({
    opened: opening({ point }),
    place: placeOf(point),
    title: code(data.texts[point]),
    value: fitOf(point),
    ...own,
  });

export function clusterRow(cluster, number) {
  const [first] = members[cluster];
  const size = counted(data.sizes[cluster], "formula");
  return row({
    opened: { cluster },
    place: centres[cluster],
    number,
    title: [html("b", {}, `Cluster ${cluster}`), scored && html("small", {}, ` · ${size}`)],
    value: scored ? `mean R² ${figure(data.means[cluster])}` : size,
    detail: [scored ? `Best, with ${fitOf(first)}: ` : "Shortest: ", code(data.texts[first])],
  });
}

/** A list is one stop for the Tab key. */
export function list(rows, label) {
  rows[0]?.setAttribute("tabindex", 0);
  const items = rows.map((row) => html("li", {}, row));
  return html("ol", { class: "rows", "aria-label": label }, items);
}
