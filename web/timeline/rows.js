// Which rows the timeline has, and where.

/** @import { Profile, Thread } from "sonde/queries.js" */

export const GRAPH_HEIGHT = 26;
export const LANE_HEIGHT = 15;
const USUAL_LANES = 2;
const MOST_LANES = 12;
const NEGLIGIBLE_SHARE = 0.02;

/**
 * @typedef {object} Row
 * @property {string} key
 * @property {"all" | "process" | "thread" | "counter"} kind
 * @property {string} title
 * @property {number} id Of its process, thread or counter.
 * @property {number[]} threads
 * @property {number} total
 * @property {number} lanes Of markers.
 * @property {boolean} isNested
 * @property {number} top
 * @property {number} height
 */

/**
 * @typedef {object} Arrangement
 * @property {number} metric
 * @property {boolean} byStart Else the heaviest come first.
 * @property {Set<number>} folded Processes.
 * @property {number} [opened] A thread that shows all its lanes.
 */

/** @param {Profile} profile @param {Arrangement} arrangement */
export function arrangeRows(profile, { metric, byStart, folded, opened }) {
  /** @param {Thread[]} threads */
  const group = (threads) => ({
    members: threads,
    total: threads.reduce((sum, { totals }) => sum + (totals[metric] ?? 0), 0),
    start: threads.reduce((first, { start }) => Math.min(first, start), Infinity),
  });
  /** @typedef {ReturnType<typeof group>} Group */
  /** @param {Group} a @param {Group} b */
  const order = (a, b) =>
    (byStart ? 0 : Math.abs(b.total) - Math.abs(a.total)) || a.start - b.start;

  /** @type {Row[]} */
  const rows = [];
  let top = 0;
  /** @param {Row["kind"]} kind @param {number} id @param {string} title @param {Group} group */
  const add = (kind, id, title, { members, total }, isNested = false) => {
    const mostLanes = id === opened ? MOST_LANES : USUAL_LANES;
    const lanes = kind === "thread" ? Math.min(members[0]?.lanes ?? 0, mostLanes) : 0;
    const height = GRAPH_HEIGHT + lanes * LANE_HEIGHT;
    const threads = members.map((thread) => thread.id);
    rows.push({ key: kind + id, kind, id, title, threads, total, lanes, isNested, top, height });
    top += height;
  };
  /** @param {(process: number) => boolean} isWanted @param {boolean} isNested */
  const addCounters = (isWanted, isNested) =>
    profile.counters.forEach(({ name, process }, id) => {
      if (isWanted(process)) add("counter", id, name, group([]), isNested);
    });

  /** @type {Map<number, Thread[]>} */
  const byProcess = new Map();
  for (const thread of profile.threads) {
    if (!byProcess.has(thread.process)) byProcess.set(thread.process, []);
    byProcess.get(thread.process)?.push(thread);
  }
  const titles = new Map(profile.processes.map(({ id, title }) => [id, title]));
  if (byProcess.size > 1) add("all", 0, "All processes", group(profile.threads));
  addCounters((process) => !byProcess.has(process), false);
  const processes = [...byProcess].map(([id, threads]) => ({ id, ...group(threads) })).sort(order);
  for (const process of processes) {
    const title = titles.get(process.id);
    const hasSeveral = process.members.length > 1;
    if (hasSeveral) add("process", process.id, title || "All threads", process);
    if (folded.has(process.id)) continue;
    if (hasSeveral) addCounters((id) => id === process.id, true);
    for (const one of process.members.map((thread) => ({ thread, ...group([thread]) })).sort(order))
      add("thread", one.thread.id, one.thread.title || title || "Thread", one, hasSeveral);
    if (!hasSeveral) addCounters((id) => id === process.id, true);
  }
  return { rows, height: top };
}

/** Down to the last row that matters; and two more, as a hint of the rest. @param {Profile} profile */
export function neededHeight(profile) {
  const metric = profile.defaultMetric;
  const { rows, height } = arrangeRows(profile, { metric, byStart: false, folded: new Set() });
  let spare = Math.abs(rows[0]?.total ?? 0) * NEGLIGIBLE_SHARE;
  const last = rows.reverse().find(({ kind, lanes, total }) => {
    if (kind === "thread") spare -= Math.abs(total);
    return kind === "counter" || lanes > 0 || spare < 0;
  });
  return last ? last.top + last.height + 2 * GRAPH_HEIGHT + 1 : height + 1;
}

/** The position of the row at a height, or of the last. @param {Row[]} rows @param {number} y */
export function rowAt(rows, y) {
  let [low, high] = [0, rows.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((rows[middle]?.top ?? 0) <= y) low = middle;
    else high = middle - 1;
  }
  return low;
}
