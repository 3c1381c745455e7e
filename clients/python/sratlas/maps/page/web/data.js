// The data that Python wrote into the page.
//
// A point is a position in the arrays `ids`, `texts`, `xs`, `ys` and so on. The best formula comes
// first, or the shortest if there is no target.

const TYPES = { i2: Int16Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };

async function unpacked({ kind, gzip }) {
  const { body } = await fetch(`data:;base64,${gzip}`);
  const content = new Response(body.pipeThrough(new DecompressionStream("gzip")));
  return kind === "json" ? content.json() : new TYPES[kind](await content.arrayBuffer());
}

async function unpack(holder) {
  const packed = Object.keys(holder).filter((name) => holder[name]?.gzip);
  await Promise.all(packed.map(async (name) => (holder[name] = await unpacked(holder[name]))));
}

export const data = JSON.parse(document.getElementById("data").textContent);
await Promise.all([data, ...data.runs].map(unpack));

export const points = Array.from(data.ids.keys());
export const thinned = points.length < data.total;
export const scored = data.r2 !== null;
export const targetName = data.target ?? "the target";

/** How the stored texts spell each variable. */
export const spellings = data.variables.map((name, i) => (data.named ? name : `x${i}`));

/** Each cluster's points, in their usual order. */
export const members = data.sizes.map(() => []);
for (const point of points) members[data.clusters[point]].push(point);

/** The clusters from the best to the worst, or without a target from the largest. */
const merits = data.means ?? data.sizes;
export const rankedClusters = Array.from(merits.keys()).sort((a, b) => merits[b] - merits[a]);
export const clusterRank = (cluster) =>
  1 + merits.filter((other) => other > merits[cluster]).length;

export const placeOf = (point) => [data.xs[point], data.ys[point]];

/** Each cluster's place: that of the member nearest to its mean, which may lie in empty space. */
export const centres = members.map((own) => {
  const [x, y] = [data.xs, data.ys].map(
    (axis) => own.reduce((sum, point) => sum + axis[point], 0) / own.length,
  );
  const distance = (point) => (data.xs[point] - x) ** 2 + (data.ys[point] - y) ** 2;
  return placeOf(own.reduce((best, point) => (distance(point) < distance(best) ? point : best)));
});
