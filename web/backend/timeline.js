import { known, knownThreads, rowsOf, windowOf } from "sonde/backend/scope.js";
import { addTo, at } from "sonde/backend/unpack.js";

/** @typedef {import("sonde/backend/selection.js").Selected} Selected */
/** @typedef {import("sonde/backend/scope.js").Window} Window */
/** @typedef {import("sonde/queries.js").Mark} Mark */

/**
 * Shares `weight` among the buckets that lie between two positions.
 * @param {Float64Array} weights
 * @param {number} start
 * @param {number} end
 * @param {number} weight
 */
function spread(weights, start, end, weight) {
  let bucket = start > 0 ? Math.min(Math.floor(start), weights.length - 1) : 0;
  if (start >= 0 && end <= bucket + 1) return addTo(weights, bucket, weight);
  for (; bucket < weights.length && bucket < end && end > start; bucket++) {
    const covered = Math.min(end, bucket + 1) - Math.max(start, bucket);
    addTo(weights, bucket, (weight * covered) / (end - start));
  }
}

/**
 * @param {Selected} selected
 * @param {Window} window
 * @param {number[]} threads
 */
function fill({ dataset, scope, shape, search }, window, threads) {
  const { greatest, unitNs } = at(dataset.metrics, scope.metric);
  const values = at(dataset.values, scope.metric);
  const perUnit = unitNs * window.perNs;
  /** @type {Float64Array[]} */
  const layers = [];
  const matched = search && new Float64Array(window.width);
  for (const thread of threads) {
    // Samples from before the window may reach into it.
    const from = Math.max(window.from - greatest * unitNs, 0);
    const rows = rowsOf(dataset, thread, from, window.until);
    for (let row = rows.begin; row < rows.end; row++) {
      const weight = at(values, row);
      const leaf = at(shape.leafOf, at(dataset.nodes, row));
      if (weight === 0 || leaf === 0) continue;
      const start = (at(dataset.times, row) - window.from) * window.perNs;
      const end = weight > 0 ? start + weight * perUnit : start;
      const layer = (layers[at(dataset.categories, row)] ??= new Float64Array(window.width));
      spread(layer, start, end, weight);
      if (matched && search.holdsMatch[leaf]) spread(matched, start, end, weight);
    }
  }
  return {
    layers: layers.flatMap((weights, category) => [{ category, weights: [...weights] }]),
    matched: matched && [...matched],
  };
}

/**
 * @param {Selected} selected
 * @param {Window} window
 * @param {number} thread
 * @param {number} lanes
 */
function marksOf({ dataset }, window, thread, lanes) {
  /** @type {Mark[]} */
  const marks = [];
  /** @type {(Mark | null)[]} For each lane, its last mark if that is narrow. */
  const runs = [];
  for (const marker of dataset.markers) {
    const { start, duration, lane, name, category, fields, colour } = marker;
    const end = start + duration;
    if (marker.thread !== thread || lane >= lanes || start >= window.until || end < window.from)
      continue;
    const isNarrow = duration * window.perNs < 1;
    const run = runs[lane];
    if (isNarrow && run && (start - run.end) * window.perNs < 1) {
      run.end = Math.max(run.end, end);
      run.count++;
      if (colour !== run.colour) run.colour = null;
    } else {
      const mark = { start, end, lane, count: 1, name, category, fields, colour };
      marks.push(mark);
      runs[lane] = isNarrow ? mark : null;
    }
  }
  return marks;
}

/**
 * @param {Selected} selected
 * @param {import("sonde/queries.js").TimelineQuery} query
 * @returns {import("sonde/queries.js").Timeline}
 */
export function timeline(selected, { width, tracks, lanes = 0 }) {
  const { dataset, scope } = selected;
  const window = windowOf(dataset, scope, width);
  const { unitNs } = at(dataset.metrics, scope.metric);
  return {
    full: unitNs ? 1 / (window.perNs * unitNs) : 0,
    tracks: tracks.map((ids) => {
      const threads = knownThreads(dataset, ids);
      const marks = threads.length === 1 ? marksOf(selected, window, at(threads, 0), lanes) : [];
      return { ...fill(selected, window, threads), marks };
    }),
  };
}

/**
 * @param {{ times: number[], values: (number | null)[] }} counter
 * @param {Window} window
 */
function levelsOf({ times, values }, window) {
  /** @type {(pick: typeof Math.min, a: number | null, b: number | null) => number | null} */
  const either = (pick, a, b) => (a === null || b === null ? (a ?? b) : pick(a, b));
  /** @type {(number | null)[]} */
  const low = [];
  /** @type {(number | null)[]} */
  const high = [];
  let level = null;
  for (let bucket = 0, next = 0; bucket < window.width; bucket++) {
    low[bucket] = high[bucket] = level;
    for (; next < times.length; next++) {
      const position = (at(times, next) - window.from) * window.perNs;
      if (position >= bucket + 1) break;
      level = at(values, next);
      low[bucket] = position <= 0 ? level : either(Math.min, at(low, bucket), level);
      high[bucket] = position <= 0 ? level : either(Math.max, at(high, bucket), level);
    }
  }
  const least = values.reduce((a, b) => either(Math.min, a, b), null) ?? 0;
  const greatest = values.reduce((a, b) => either(Math.max, a, b), null) ?? 0;
  return { low, high, least, greatest };
}

/**
 * @param {Selected} selected
 * @param {{ width: number, counters: number[] }} query
 * @returns {import("sonde/queries.js").Counters}
 */
export function counters({ dataset, scope }, query) {
  const window = windowOf(dataset, scope, query.width);
  const ids = known(query.counters, 0, dataset.counters.length);
  return { counters: ids.map((id) => levelsOf(at(dataset.counters, id), window)) };
}
