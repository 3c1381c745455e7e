// Starts the page.

import { data, points, scored, spellings, thinned } from "./data.js";
import { byId, copying } from "./dom.js";
import { basis } from "./likeness.js";
import { startMap } from "./map.js";
import { startPanel } from "./panel.js";
import { tickedRuns } from "./runs.js";
import { address } from "./state.js";
import { startTimeline } from "./timeline.js";
import { count, counted, joined } from "./words.js";

const kind = data.ofTable ? "Models" : "Formulas";
document.title = byId("title").textContent = data.target
  ? `${kind} for ${data.target}`
  : `A map of ${kind.toLowerCase()}`;

const meanings = data.variables.map(
  (name, i) => name !== spellings[i] && `${spellings[i]} is “${name}”`,
);
byId("about").textContent = byId("about").title = joined(
  ...meanings,
  `${thinned ? `${count(points.length)} of ` : ""}${counted(data.total, "formula")} in ${counted(data.sizes.length, "cluster")}`,
);

const quoted = spellings.map((name) => (/^\w+$/.test(name) ? name : `\`${name}\``));
const example = quoted.length > 1 ? `${quoted[0]}/${quoted[1]}` : `cos(${quoted[0]})`;
byId("search").placeholder = `Type any formula, such as ${example}`;

byId("notice").textContent = data.notice[0];
byId("notice").classList.toggle("warning", data.rows !== null);
byId("tabs").querySelector("[data-list=runs]").hidden = !data.runs.length;
if (scored) {
  byId("tabs").querySelector("[data-list=formulas]").textContent = "Best formulas";
  byId("tabs").querySelector("[data-list=clusters]").textContent = "Best clusters";
}

// Which runs are ticked at first depends on the window, so a link spells them out.
const ticked = () =>
  tickedRuns()
    .map((run) => run.index)
    .join("_") || (data.runs.length ? "none" : "");
copying(byId("link"), () => new URL(address({ runs: ticked() }), location.href).href);

startTimeline();
startMap();
startPanel();
document.body.dataset.ready = "true";

// Comparing formulas takes a moment to prepare, so that begins before it is first needed.
const prepare = () => basis().phenotypes();
if (data.neighbours) byId("search").addEventListener("focus", prepare);
else prepare();
