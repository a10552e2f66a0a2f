import { hasMetric, rowsOf, windowOf } from "sonde/backend/scope.js";
import { legendOf } from "sonde/backend/selection.js";
import { at } from "sonde/backend/unpack.js";

/** @typedef {import("sonde/backend/selection.js").Selected} Selected */
/** @typedef {import("sonde/backend/scope.js").Window} Window */

const LEAST_SPAN = 1000;

/**
 * Those that have the metric, with the last one before the window, which may reach into it.
 * @param {Selected} selected
 * @param {Window} window
 * @param {number} thread
 */
function gatherRows({ dataset, scope }, window, thread) {
  if (dataset.rowEnds[thread] === undefined) return [];
  let { begin, end } = rowsOf(dataset, thread, window.from, window.until);
  const firstTimed = rowsOf(dataset, thread, 0, 0).begin;
  while (begin > firstTimed && !hasMetric(dataset, --begin, scope.metric));
  const rows = [];
  for (let row = begin; row < end; row++) if (hasMetric(dataset, row, scope.metric)) rows.push(row);
  return rows;
}

/**
 * What to draw. With more rows than columns, one stands for all that start in its column.
 * @param {Selected} selected
 * @param {Window} window
 * @param {number[]} rows
 */
function* slicesOf({ dataset, scope }, window, rows) {
  const { interval } = dataset.profile;
  /** @param {number} position */
  const startOf = (position) => at(dataset.times, at(rows, position));
  /** @param {number} position */
  const columnOf = (position) => Math.floor((startOf(position) - window.from) * window.perNs);
  /** @param {number} position */
  const endOf = (position) => {
    const weight = at(at(dataset.values, scope.metric), at(rows, position));
    const span =
      Math.max(weight * at(dataset.metrics, scope.metric).unitNs, 0) || interval || LEAST_SPAN;
    const gap = position + 1 < rows.length ? startOf(position + 1) - startOf(position) : Infinity;
    return startOf(position) + (gap - span <= Math.max(interval, LEAST_SPAN) ? gap : span);
  };
  const thins = rows.length > window.width;
  for (let first = 0, next = 1; first < rows.length; first = next++) {
    while (thins && next < rows.length && columnOf(next) === columnOf(first)) next++;
    const start = startOf(first);
    const end = endOf(next - 1);
    let middle = first;
    while (middle + 1 < next && startOf(middle + 1) - start <= (end - start) / 2) middle++;
    yield { row: at(rows, middle), start, end };
  }
}

/**
 * @param {Selected} selected
 * @param {{ thread: number, width: number, levels?: number }} query
 * @returns {import("sonde/queries.js").Chart}
 */
export function chart(selected, { thread, width, levels = Infinity }) {
  const { dataset, scope, shape } = selected;
  const window = windowOf(dataset, scope, width);
  const rows = gatherRows(selected, window, thread);
  /** @type {{ node: number, depth: number, start: number, end: number }[]} */
  const boxes = [];
  /** @type {typeof boxes} For each depth, the box that the next sample may lengthen. */
  const open = [];
  let hasMoreLevels = false;
  for (const { row, start, end } of slicesOf(selected, window, rows)) {
    const path = [];
    let node = at(shape.leafOf, at(dataset.nodes, row));
    for (; node; node = at(shape.parents, node)) path.push(node);
    hasMoreLevels ||= path.length > levels;
    const shown = path.reverse().slice(0, levels);
    for (const [depth, node] of shown.entries()) {
      const box = open[depth];
      if (box?.node === node && box.end === start) {
        box.end = end;
      } else {
        open.length = depth;
        boxes.push((open[depth] = { node, depth, start, end }));
      }
    }
    open.length = shown.length;
  }
  const ids = boxes.map((box) => at(shape.functions, box.node));
  return {
    stride: Math.ceil(rows.length / window.width) || 1,
    hasMoreLevels,
    depth: boxes.map((box) => box.depth),
    function: ids,
    start: boxes.map((box) => box.start),
    end: boxes.map((box) => box.end),
    ...legendOf(selected, ids),
  };
}
