// The recorded runs, and which of them and of their generations are shown.
//
// A turn is a position in one run's own list of generations.

import { data } from "./data.js";
import { numbered, parser } from "./parse.js";
import { positionIn, state } from "./state.js";

/** Okabe and Ito's colours, which stay distinct for colour-blind readers, and then darker ones. */
const COLOURS = "#0072b2 #00875f #d55e00 #b8508a #3a9bd0 #b57b00 #444b55 #6a4fb3".split(" ");

class Run {
  constructor(stored, index) {
    Object.assign(this, stored, { index, colour: COLOURS[index % COLOURS.length] });
    this.parse = parser(numbered(stored.names ?? []));
    this.byGeneration = new Map(this.generations.map((generation) => [generation, new Map()]));
    this.firstVisits = new Map();
    for (let at = 0; at < this.visits.length; at += 3) {
      const [generation, cluster, individuals] = this.visits.subarray(at, at + 3);
      this.byGeneration.get(generation).set(cluster, individuals);
      if (!this.firstVisits.has(cluster)) this.firstVisits.set(cluster, generation);
    }
  }

  /** The turn that is shown: the latest that is not past the chosen generation, or -1. */
  get turn() {
    const chosen = generation();
    return this.generations.findLastIndex((own) => own <= chosen);
  }

  /** A Map from the clusters of a turn to their numbers of individuals. */
  occupied(turn) {
    return this.byGeneration.get(this.generations[turn]) ?? new Map();
  }

  /** The same as pairs, with the fullest cluster last, so that it is drawn on top. */
  visitsAt(turn) {
    return [...this.occupied(turn)].sort(([, a], [, b]) => a - b);
  }

  /** The clusters that the run was in before a turn, and is not in then. */
  leftBy(turn) {
    const now = this.occupied(turn);
    return [...this.firstVisits]
      .filter(([cluster, first]) => first < this.generations[turn] && !now.has(cluster))
      .map(([cluster]) => cluster);
  }
}

export const runs = data.runs.map((stored, index) => new Run(stored, index));

export const generations = [...new Set(runs.flatMap((run) => run.generations))].sort(
  (a, b) => a - b,
);

export const largestPopulation = runs
  .flatMap((run) => run.courses.individuals)
  .reduce((a, b) => Math.max(a, b), 1);

export const generation = () =>
  generations.findLast((own) => own <= Number(state.generation)) ?? generations[0];

/** The runs that are ticked. At first those are as many as the window has room for. */
const atFirst = runs.slice(0, innerWidth > 1000 && innerHeight > 600 ? 4 : 2);

export function tickedRuns() {
  if (!state.runs) return atFirst;
  const ticked = state.runs.split("_").map((value) => positionIn(runs, value));
  return runs.filter((run) => ticked.includes(run.index));
}

/** The runs that are on the map. They leave it while another list is open. */
export const mappedRuns = () => (state.list === "runs" ? tickedRuns() : []);
