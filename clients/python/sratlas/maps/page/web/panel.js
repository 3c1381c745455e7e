// The side panel: which view it shows, and where the focus and the scroll position go.

import { clusterView, formulaView, modelView, typedView } from "./details.js";
import { byId, html, note, present } from "./dom.js";
import { clustersView, formulasView, guideView } from "./lists.js";
import { mark, pointOut } from "./map.js";
import { list, places } from "./rows.js";
import { runsView } from "./run-view.js";
import { runs } from "./runs.js";
import { searchView } from "./search.js";
import { back, CLOSED, go, set, state, watch, write } from "./state.js";
import { count } from "./words.js";

const LISTS = new Map([
  ["formulas", formulasView],
  ["clusters", clustersView],
  ["runs", runs.length ? runsView : formulasView],
  ["guide", guideView],
]);
const OPENED = {
  formula: formulaView,
  cluster: clusterView,
  model: modelView,
  typed: typedView,
  search: searchView,
};
const ROWS_AT_A_TIME = 50;

const [body, searchBox] = [byId("view"), byId("search")];
const controls = () => [...body.querySelectorAll("a, button, select, input, summary")];
const openKey = () => Object.keys(OPENED).find((key) => state[key].trim());
let aborter;
let finished;

/** What a view fills the panel through. Its `signal` aborts when another view takes over. */
function newPanel(signal) {
  const add = (...nodes) => body.append(...present(nodes));
  return {
    signal,
    add,
    mark,

    heading(text, ...buttons) {
      const backButton = openKey() && html("button", { id: "back", onclick: back }, "← Back");
      add(
        html("div", { class: "heading" }, backButton, html("h2", { tabindex: -1 }, text), buttons),
      );
    },

    /** Awaits slow work. It never returns if the view has been replaced by then. */
    async wait(promise) {
      const waiting = note("Comparing formulas…");
      add(waiting);
      const result = await promise;
      waiting.remove();
      return signal.aborted ? new Promise(() => {}) : result;
    },

    /** Adds the first rows of a long list, and a button for more. */
    longList(items, makeRow, label) {
      const shown = Math.min(items.length, Math.max(ROWS_AT_A_TIME, Number(state.listed) || 0));
      const onclick = () => set({ listed: shown + ROWS_AT_A_TIME });
      const more = `Show more of the ${count(items.length)}`;
      add(
        list(items.slice(0, shown).map(makeRow), label),
        shown < items.length && html("button", { id: "more", onclick }, more),
      );
    },
  };
}

/** `how` is "go" for a new step, "history" for an old one, and "set" for a change within one. */
async function render(how) {
  const focused = document.activeElement;
  const [wasInside, scroll] = [body.contains(focused), body.scrollTop];
  const position = controls().indexOf(focused);
  aborter?.abort();
  aborter = new AbortController();
  if (searchBox.value !== state.search) searchBox.value = state.search;
  for (const tab of byId("tabs").children) {
    tab.ariaCurrent = tab.dataset.list === state.list ? (openKey() ? "true" : "page") : null;
  }
  body.replaceChildren();
  body.scrollTop = 0;
  body.ariaBusy = true;
  mark({});
  const view = OPENED[openKey()] ?? LISTS.get(state.list) ?? formulasView;
  const filling = view(newPanel(aborter.signal), how);
  const heading = body.querySelector("h2");
  if (wasInside || focused === byId("holds")) heading.focus({ preventScroll: true });
  await filling;
  body.ariaBusy = false;
  byId("spoken").textContent = heading.textContent;

  const earlier = { set: { position, scroll }, history: history.state }[how];
  if (!earlier) return;
  body.scrollTop = earlier.scroll ?? 0;
  // The user may have gone on to something else while the view was being filled.
  if (document.activeElement === heading)
    controls()[earlier.position]?.focus({ preventScroll: true });
}

/** Moves the focus among the rows, and up from the first to the search box. */
function moveInRows(event) {
  const rows = [...body.querySelectorAll(".row")].filter((row) => row.offsetParent);
  const at = rows.indexOf(event.target);
  const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[event.key];
  if (next === undefined || (at < 0 && !(next === 0 && event.target.matches("h2")))) return;
  event.preventDefault();
  (next < 0 ? searchBox : rows[next])?.focus();
}

async function onSearchKey(event) {
  if (event.isComposing || !(event.key === "Enter" || event.key === "ArrowDown")) return;
  event.preventDefault();
  await finished;
  if (document.activeElement !== searchBox) return;
  const first = body.querySelector(".row");
  first?.focus();
  if (event.key === "Enter" && state.search) first?.click();
}

function onPageKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const dividing = event.target === searchBox && searchBox.value;
  if (event.key === "Escape") go({});
  else if (event.key === "/" && !dividing) {
    searchBox.focus();
    searchBox.select();
  } else return;
  event.preventDefault();
}

export function startPanel() {
  const show = (how) => {
    finished = render(how);
  };
  for (const tab of byId("tabs").children) {
    tab.addEventListener("click", () => go({ list: tab.dataset.list }));
  }
  byId("holds").addEventListener("click", () => {
    go({ list: "guide" });
    byId("contents").scrollIntoView();
  });
  // One search is one step of the history, however many keys it took.
  searchBox.addEventListener("input", () =>
    (state.search ? set : go)({ search: searchBox.value, listed: "" }),
  );
  searchBox.addEventListener("keydown", onSearchKey);
  body.addEventListener("keydown", moveInRows);
  document.addEventListener("keydown", onPageKey);
  for (const type of ["pointerover", "focusin"]) {
    body.addEventListener(type, (event) => pointOut(places.get(event.target.closest(".row"))));
  }
  for (const type of ["pointerleave", "focusout"]) body.addEventListener(type, () => pointOut());
  addEventListener("leaving", () =>
    write({ position: controls().indexOf(document.activeElement), scroll: body.scrollTop }),
  );
  watch([...Object.keys(CLOSED), "list", "basis", "best", "fit", "runs"], show);
  show("start");
}
