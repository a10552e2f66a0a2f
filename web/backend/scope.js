// Which rows a query is about.
import { at } from "sonde/backend/unpack.js";

/** @typedef {import("sonde/backend/unpack.js").Dataset} Dataset */
/** @typedef {{ metric: number, threads: number[], from: number, until: number }} Scope */

const MAX_PAGE = 100_000;

/**
 * Ids may come from an old bookmark.
 * @param {number[] | null | undefined} ids
 * @param {number} least
 * @param {number} count
 */
export function known(ids, least, count) {
  return (ids ?? []).filter((id) => id >= least && id < count);
}

/**
 * @param {Dataset} dataset
 * @param {number[]} ids
 */
export function knownThreads(dataset, ids) {
  return [...new Set(known(ids, 0, dataset.rowEnds.length))].sort((a, b) => a - b);
}

/**
 * @param {Dataset} dataset
 * @param {import("sonde/queries.js").Selection} query
 * @returns {Scope}
 */
export function scopeOf(dataset, { metric, threads, from, until }) {
  return {
    metric: metric != null && dataset.metrics[metric] ? metric : dataset.profile.defaultMetric,
    threads: threads ? knownThreads(dataset, threads) : [...dataset.rowEnds.keys()],
    from: from == null ? -1 : Math.max(0, Math.ceil(from)),
    until: until == null ? Infinity : Math.max(0, Math.ceil(until)),
  };
}

/**
 * The part of the scope that lies on the timeline, cut into buckets. It is never empty.
 * @param {Dataset} dataset
 * @param {Scope} scope
 * @param {number} buckets
 */
export function windowOf(dataset, scope, buckets) {
  const from = Math.max(scope.from, 0);
  const end = scope.until === Infinity ? dataset.profile.duration : scope.until;
  const until = Math.max(end, from + 1);
  const width = Math.max(1, Math.ceil(buckets));
  return { from, until, width, perNs: width / (until - from) };
}
/** @typedef {ReturnType<typeof windowOf>} Window */

/**
 * The thread's rows from `from` up to but not at `until`.
 * @param {Dataset} dataset
 * @param {number} thread
 * @param {number} from
 * @param {number} until
 */
export function rowsOf({ rowEnds, times }, thread, from, until) {
  /** @type {(low: number, time: number) => number} */
  const firstFrom = (low, time) => {
    for (let high = at(rowEnds, thread); low < high;) {
      const middle = (low + high) >>> 1;
      if (at(times, middle) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  const begin = firstFrom(rowEnds[thread - 1] ?? 0, from);
  return { begin, end: firstFrom(begin, until) };
}

/**
 * @param {Dataset} dataset
 * @param {number} row
 * @param {number} metric
 */
export function hasMetric({ details, detailIds }, row, metric) {
  return metric >= 0 && ((at(details, at(detailIds, row)).metrics >>> metric) & 1) === 1;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {import("sonde/queries.js").Paging} paging
 */
export function pageOf(rows, { offset = 0, limit }) {
  return rows.slice(offset, offset + Math.min(limit ?? MAX_PAGE, MAX_PAGE));
}

/**
 * Returns a test of whether a text holds `part`, whatever the case of ASCII letters.
 * @param {string} part
 */
export function holding(part) {
  /** @param {string} text */
  const lower = (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  const wanted = lower(part);
  return (/** @type {string} */ text) => lower(text).includes(wanted);
}
