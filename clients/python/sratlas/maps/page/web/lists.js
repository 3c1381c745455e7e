// The views that the tabs open: the best formulas, the best clusters, and the guide.

import { data, members, points, rankedClusters, scored, targetName } from "./data.js";
import { byId, html, menu, note } from "./dom.js";
import { clusterPin, clusterRow, PINNED, pointPin, pointRow } from "./rows.js";
import { set, state } from "./state.js";
import { counted, joined } from "./words.js";

/** The formulas that fit better than all shorter ones. */
function front() {
  const kept = [points[0]];
  for (const point of points) if (data.lengths[point] < data.lengths[kept.at(-1)]) kept.push(point);
  return kept;
}

const SELECTIONS = [
  ["all", "the best of all", () => points],
  ["lengths", "the best for each length", front],
  [
    "clusters",
    "the best of each cluster",
    () => members.map(([best]) => best).sort((a, b) => a - b),
  ],
];

export function formulasView(panel) {
  const [chosen, , select] =
    SELECTIONS.find(([name]) => scored && name === state.best) ?? SELECTIONS[0];
  const listed = select();
  const options = SELECTIONS.map(([name, words]) => [name, words]);
  panel.heading(scored ? "Best formulas" : "Shortest formulas");
  panel.add(
    scored
      ? [
          note(
            `R² says how well a formula fits ${targetName} once it is scaled and shifted, from 0 to 1.`,
            !data.target && " It is taken on the rows that the atlas was built on.",
          ),
          menu("best", "Show", options, chosen, (best) => set({ best, listed: "" })),
        ]
      : note(
          "Open a formula or click a dot to see what is near it. To see which formulas fit your data, make the page with --data and --target.",
        ),
  );
  const detail = (point) =>
    joined(`cluster ${data.clusters[point]}`, counted(data.lengths[point], "node"));
  panel.longList(
    listed,
    (point, at) => pointRow(point, { number: at + 1, detail: detail(point) }),
    "Formulas",
  );
  panel.mark({
    pins: listed.slice(0, PINNED).map(pointPin),
    key: { pin: "rows of the list" },
  });
}

export function clustersView(panel) {
  panel.heading(scored ? "Best clusters" : "Largest clusters");
  panel.add(
    note(
      "A cluster is a group of formulas that behave alike.",
      scored &&
        " A high mean R² marks a region where most formulas fit. The best single formula may lie elsewhere.",
    ),
  );
  panel.longList(rankedClusters, (cluster, at) => clusterRow(cluster, at + 1), "Clusters");
  panel.mark({
    pins: rankedClusters.slice(0, PINNED).map(clusterPin),
    key: { pin: "rows of the list" },
  });
}

export function guideView(panel) {
  const guide = byId("guide").content.cloneNode(true);
  const applies = { scored, runs: data.runs.length };
  for (const part of guide.querySelectorAll("[data-if]"))
    if (!applies[part.dataset.if]) part.remove();
  panel.heading("How to read the map");
  panel.add(
    note(byId("about").textContent),
    guide,
    html("h3", { id: "contents" }, "What this page holds"),
    html("p", {}, data.notice.join(" ")),
    note(`It was made by sratlas from build ${data.build}, and it sends nothing anywhere.`),
  );
}
