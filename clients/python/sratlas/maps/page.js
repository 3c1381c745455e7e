// Names and formulas reach the page only through textContent; Plotly would read tags in them.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const unpack = (text, Type) => {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
};
const ids = unpack(data.ids, Int32Array), clusters = unpack(data.clusters, Int32Array);
const xs = unpack(data.x, Float32Array), ys = unpack(data.y, Float32Array);
const r2 = data.target && unpack(data.target.r2, Float32Array);
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const rgb = (colour) => `rgb(${colour})`;
const map = element("map"), LISTED = 300, RED = "#d1495b", BLUE = "#1f5fa8";

// A point is a position in the arrays above. Lists show the best first, or else the shortest.
const order = Array.from(ids.keys()).sort((a, b) => (r2 ? r2[b] - r2[a] : 0) || ids[a] - ids[b]);
const members = data.sizes.map(() => []);
for (const point of order) members[clusters[point]].push(point);
const state = { marked: [], chosen: null, run: null, turn: 0, timer: null };

// The map

function markers() {
  const fit = element("colour").value === "fit";
  const pale = (colour) => colour.map((level) => (state.run ? Math.round(140 + 0.45 * level) : level));
  const palette = fit ? data.fitColours : data.clusterColours.map(pale);
  const best = fit ? r2[order[0]] || 1 : palette.length - 1;
  element("scale").hidden = !fit;
  element("best").textContent = best.toFixed(2);
  element("ramp").style.background = `linear-gradient(to right, ${palette.map(rgb)})`;
  return {
    color: fit ? r2 : clusters.map((cluster) => cluster % palette.length),
    colorscale: palette.map((colour, i) => [i / (palette.length - 1), rgb(colour)]),
    cmin: 0,
    cmax: best,
    size: Math.min(9, Math.max(3.5, 350 / Math.sqrt(ids.length))),
    opacity: 0.9,
  };
}

function pixels() {
  const [left, right] = map.layout.xaxis.range, [bottom, top] = map.layout.yaxis.range;
  const across = map.clientWidth / (right - left), down = map.clientHeight / (top - bottom);
  return (x, y) => [(x - left) * across, (top - y) * down];
}

// What changes often is drawn over the map, so that its points need no redrawing.
function drawOverlay() {
  const canvas = element("overlay"), pen = canvas.getContext("2d"), place = pixels();
  canvas.width = map.clientWidth * devicePixelRatio;
  canvas.height = map.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const disc = (x, y, radius, fill, stroke) => {
    pen.beginPath();
    pen.arc(...place(x, y), radius, 0, 2 * Math.PI);
    if (fill) { pen.fillStyle = fill; pen.fill(); }
    if (stroke) { pen.strokeStyle = stroke; pen.stroke(); }
  };
  if (state.run) {
    const generation = state.run.generations[state.turn], visits = state.run.byGeneration.get(generation);
    const total = visits.reduce((sum, [, individuals]) => sum + individuals, 0);
    state.run.firstVisit.forEach((first, cluster) => {
      if (first >= 0 && first < generation) disc(...data.centres[cluster], 2.5, null, "#333");
    });
    for (const [cluster, individuals] of visits)
      disc(...data.centres[cluster], 2.5 + 45 * Math.sqrt(individuals / total), BLUE + "b0", "#fff");
  }
  for (const point of state.marked.slice(0, 2000)) disc(xs[point], ys[point], 3.5, "#111", "#fff");
  pen.lineWidth = 2.5;
  if (state.chosen !== null) disc(xs[state.chosen], ys[state.chosen], 12, null, RED);
}

function showTip(point) {
  const tip = element("tip"), [x, y] = pixels()(xs[point], ys[point]);
  tip.firstChild.textContent = data.texts[point];
  tip.lastChild.textContent = `cluster ${clusters[point]}` + (r2 ? ` · R² ${r2[point].toFixed(3)}` : "");
  tip.hidden = false;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(x + 12, map.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${y + 70 > map.clientHeight ? y - 12 - tip.offsetHeight : y + 12}px`;
}

function bringIntoView(point) {
  const [x, y] = pixels()(xs[point], ys[point]);
  if (x >= 0 && y >= 0 && x <= map.clientWidth && y <= map.clientHeight) return;
  const around = (centre, [low, high]) => [centre - (high - low) / 2, centre + (high - low) / 2];
  Plotly.relayout(map, {
    "xaxis.range": around(xs[point], map.layout.xaxis.range),
    "yaxis.range": around(ys[point], map.layout.yaxis.range),
  });
}

// The side panel

function showList(heading, detail, points, aside) {
  element("heading").textContent = heading;
  element("detail").textContent = detail;
  element("caption").textContent = "";
  element("curves").hidden = true;
  element("list").replaceChildren(...points.slice(0, LISTED).map((point) => {
    const [row, text, note] = ["button", "code", "span"].map((tag) => document.createElement(tag));
    text.textContent = data.texts[point];
    note.textContent = aside(point);
    note.className = "quiet";
    if (point === state.chosen) row.setAttribute("aria-current", "true");
    row.append(text, note);
    row.onclick = () => { choose(point); bringIntoView(point); };
    return row;
  }));
}

const fitOf = (point) => (r2 ? `R² ${r2[point].toFixed(3)}` : "");

function showStart() {
  Object.assign(state, { marked: [], chosen: null });
  const score = data.target ? data.target.means : data.sizes;
  const leaders = Array.from(score.keys()).sort((a, b) => score[b] - score[a]).map((c) => members[c][0]);
  showList(
    data.target ? "Best clusters" : "Largest clusters",
    "Drag to pan, scroll to zoom, and click a point for its cluster.",
    leaders,
    (point) => (data.target ? `mean R² ${score[clusters[point]].toFixed(3)}` : count(score[clusters[point]])),
  );
}

function choose(point) {
  const cluster = clusters[point], size = data.sizes[cluster], shown = members[cluster];
  Object.assign(state, { marked: shown, chosen: point });
  const facts = [counted(size, "member")];
  if (Math.min(shown.length, LISTED) < size) facts.push(`${Math.min(shown.length, LISTED)} listed`);
  if (data.target) {
    const mean = data.target.means[cluster], rank = 1 + data.target.means.filter((m) => m > mean).length;
    facts.push(`mean R² ${mean.toFixed(3)}`, `rank ${count(rank)} of ${count(data.sizes.length)}`);
  }
  const listed = shown.indexOf(point) < LISTED ? shown : [point, ...shown];
  showList(`Cluster ${cluster}`, facts.join(" · "), listed, fitOf);
  showCurves(cluster, ids[point]);
  element("list").querySelector("[aria-current]").scrollIntoView({ block: "nearest" });
  drawOverlay();
}

const curves = {
  ...data.curves,
  ids: unpack(data.curves.ids, Int32Array),
  clusters: unpack(data.curves.clusters, Int32Array),
  lows: unpack(data.curves.lows, Float64Array),
  steps: unpack(data.curves.steps, Float64Array),
  levels: unpack(data.curves.levels, Uint8Array),
};

function showCurves(cluster, chosen) {
  const traces = [], points = curves.x.length, mode = data.variables.length > 1 ? "markers" : "lines";
  for (let i = curves.clusters.indexOf(cluster); curves.clusters[i] === cluster; i++) {
    const levels = curves.levels.subarray(i * points, (i + 1) * points), own = curves.ids[i] === chosen;
    const y = Array.from(levels, (level) => (level === 255 ? null : curves.lows[i] + level * curves.steps[i]));
    const color = own ? RED : BLUE, style = { line: { color, width: own ? 2 : 1.2 }, marker: { color, size: 3 } };
    traces[own ? "push" : "unshift"]({ x: curves.x, y, mode, opacity: own ? 1 : 0.4, ...style });
  }
  const which = `Its ${traces.length} ${data.target ? "best" : "shortest"} members`;
  element("caption").textContent = data.target
    ? `${which}, fitted to ${data.target.name} (dots), against ${data.against}.`
    : `${which}, standardised, against ${data.against}.`;
  if (data.target) traces.unshift({ x: curves.x, y: curves.target, mode: "markers", marker: { color: "#111", size: 3 } });
  element("curves").hidden = false;
  const axis = { zeroline: false, gridcolor: "#e8e8e8", automargin: true };
  const layout = { margin: { l: 30, r: 4, t: 4, b: 22 }, showlegend: false, paper_bgcolor: "#fafafa", xaxis: { ...axis }, yaxis: { ...axis } };
  Plotly.newPlot("curves", traces, layout, { staticPlot: true });
}

// Search: the same text, then the same with terms or factors in another order, then any that holds it.

function bare(text) {
  return text.toLowerCase().replace(/\s/g, "").replace(/\bx\b/g, "x0");
}

function withVariables(text) {
  if (data.named) return text;
  const named = data.variables.map((name, i) => [name, i]).filter(([name]) => !/^x\d+$/.test(name));
  for (const [name, i] of named.sort(([a], [b]) => b.length - a.length))
    text = text.replace(new RegExp(`(?<!\\w)\`?${name.replace(/[^\w\s]/g, "\\$&")}\`?(?![\\w(])`, "g"), `x${i}`);
  return text;
}

// Sorts the innermost brackets first, and hides their signs from the levels above.
function ordered(text) {
  const sorted = (sum) => sum.split("+").map((term) => `*${term}`.match(/[*/][^*/]*/g).sort().join("")).sort().join("+");
  const hidden = (_, inside) => `[${sorted(inside).replace(/[+*/]/g, (sign) => "&@%"["+*/".indexOf(sign)])}]`;
  for (let before; before !== text; ) [before, text] = [text, text.replace(/\(([^()]*)\)/g, hidden)];
  return sorted(text);
}

let searchable = null;

function search() {
  const wanted = bare(withVariables(element("search").value));
  if (!wanted) return showStart(), drawOverlay();
  searchable ??= data.texts.map(bare);
  const same = [], reordered = [], holding = [], key = ordered(wanted);
  for (const point of order) {
    const text = searchable[point];
    if (text === wanted) same.push(point);
    else if (text.length === wanted.length && ordered(text) === key) reordered.push(point);
    else if (text.includes(wanted)) holding.push(point);
  }
  const found = [...same, ...reordered, ...holding];
  Object.assign(state, { marked: found.slice(0, LISTED), chosen: same[0] ?? null });
  const advice = found.length ? `The first ${Math.min(found.length, LISTED)} are marked on the map.`
    : data.named ? "Search for a column's name, or for a part of a formula."
    : "Expressions have no constants, and write a square as x0*x0.";
  const thinned = ids.length < data.total ? " Only the expressions shown are searched." : "";
  showList(`${count(found.length)} found`, advice + thinned, found, (p) => fitOf(p) || `cluster ${clusters[p]}`);
  drawOverlay();
}

// Runs

function showTurn(turn) {
  const run = state.run, generation = run.generations[turn];
  element("generation").value = state.turn = turn;
  const facts = [`Generation ${generation}`, `${counted(run.byGeneration.get(generation).length, "cluster")} (discs)`];
  facts.push(`${count(run.visitedSoFar[turn])} so far (rings)`);
  if (run.medianRank[turn]) facts.push(`median cluster rank ${count(run.medianRank[turn])}`);
  element("status").textContent = facts.join(" · ");
  drawOverlay();
}

function play(playing) {
  clearInterval(state.timer);
  element("play").textContent = playing ? "Pause" : "Play";
  state.timer = null;
  if (!playing) return;
  const last = state.run.generations.length - 1;
  if (state.turn === last) showTurn(0);
  const step = () => (state.turn < last ? showTurn(state.turn + 1) : play(false));
  state.timer = setInterval(step, Math.max(60, Math.min(400, 12000 / last)));
}

function chooseRun(run) {
  play(false);
  element("play").disabled = element("generation").disabled = !run;
  if (!(state.run = run)) return (element("status").textContent = "\u00a0"), drawOverlay();
  const visits = unpack(run.visits, Int32Array);
  run.byGeneration = new Map(run.generations.map((generation) => [generation, []]));
  for (let i = 0; i < visits.length; i += 3) run.byGeneration.get(visits[i]).push([visits[i + 1], visits[i + 2]]);
  element("generation").max = run.generations.length - 1;
  showTurn(0);
}

async function start() {
  const thinned = ids.length < data.total ? `${count(ids.length)} of ` : "";
  const named = data.variables.map((name, i) => (data.named || name === `x${i}` ? "" : ` · x${i} is “${name}”`)).join("");
  element("about").textContent = `${thinned}${count(data.total)} expressions in ${count(data.sizes.length)} clusters${named}`;
  element("about").title = `build ${data.build}`;
  if (data.target) element("colour").add(new Option(`R² with ${data.target.name}`, "fit", true, true));
  const runs = data.runs.filter((run) => run.generations.length);
  runs.forEach((run, i) => element("run").add(new Option(run.name, i)));
  element("run").add(new Option("no run", -1));
  document.querySelector("footer").hidden = !runs.length;
  element("status").textContent = "\u00a0";
  state.run = runs[0];
  showStart();

  const trace = { type: "scattergl", mode: "markers", x: xs, y: ys, hoverinfo: "none", marker: markers() };
  const layout = {
    margin: { l: 0, r: 0, t: 0, b: 0 }, dragmode: "pan", hovermode: "closest",
    xaxis: { visible: false }, yaxis: { visible: false, scaleanchor: "x" },
  };
  await Plotly.newPlot(map, [trace], layout, { scrollZoom: true, responsive: true, displayModeBar: false, showTips: false, doubleClick: "autosize" });
  map.on("plotly_hover", (event) => showTip(event.points[0].pointIndex));
  map.on("plotly_unhover", () => (element("tip").hidden = true));
  map.on("plotly_click", (event) => choose(event.points[0].pointIndex));
  map.on("plotly_relayouting", () => (element("overlay").hidden = element("tip").hidden = true));
  map.on("plotly_relayout", () => { element("overlay").hidden = false; drawOverlay(); });
  const recolour = () => Plotly.restyle(map, { marker: [markers()] });
  element("colour").onchange = recolour;
  element("reset").onclick = () => Plotly.relayout(map, { "xaxis.autorange": true, "yaxis.autorange": true });
  element("search").oninput = search;
  element("search").onkeydown = (event) => event.key === "Enter" && element("list").firstChild?.click();
  element("run").onchange = () => { chooseRun(runs[element("run").value]); recolour(); };
  element("play").onclick = () => play(!state.timer);
  element("generation").oninput = () => { play(false); showTurn(Number(element("generation").value)); };
  if (runs.length) chooseRun(runs[0]);
  document.body.dataset.ready = "true";
}

start();
