import { pageOf } from "sonde/backend/scope.js";
import { summaryOf } from "sonde/backend/selection.js";
import { addTo, at } from "sonde/backend/unpack.js";

/** @typedef {import("sonde/backend/selection.js").Selected} Selected */
/** @typedef {{ function: number, self: number, total: number }} Row */

const MAX_NEIGHBOURS = 1000;

/** @type {(a: Row, b: Row) => number} */
const bySelf = (a, b) =>
  Math.abs(b.self) - Math.abs(a.self) ||
  Math.abs(b.total) - Math.abs(a.total) ||
  a.function - b.function;

/** @param {Selected} selected */
function weighFunctions({ dataset, shape, weights }) {
  const ofNodes = weights();
  const selves = new Float64Array(dataset.functions.length);
  const totals = new Float64Array(dataset.functions.length);
  for (let node = 1; node < shape.functions.length; node++) {
    const id = at(shape.functions, node);
    addTo(selves, id, at(ofNodes.selves, node));
    if (shape.isOutermost[node]) addTo(totals, id, at(ofNodes.totals, node));
  }
  return Array.from(selves, (self, id) => ({ function: id, self, total: at(totals, id) }));
}

/**
 * @param {Selected} selected
 * @param {import("sonde/queries.js").Queries["functions"][0]} query
 * @returns {import("sonde/queries.js").Functions}
 */
export function functions(selected, query) {
  const { dataset, search } = selected;
  /** @param {Row} row */
  const nameOf = (row) => at(dataset.functions, row.function).name;
  /** @type {Record<string, (a: Row, b: Row) => number>} */
  const orders = {
    total: (a, b) => Math.abs(b.total) - Math.abs(a.total) || bySelf(a, b),
    name: (a, b) => +(nameOf(a) > nameOf(b)) - +(nameOf(a) < nameOf(b)) || bySelf(a, b),
  };
  const all = weighFunctions(selected)
    .filter((row) => (row.self || row.total) && (!search || search.isMatch[row.function]))
    .sort(orders[query.sort ?? ""] ?? bySelf);
  const rows = pageOf(all, query);
  const ids = rows.map((row) => row.function);
  return { count: all.length, rows, ...summaryOf(selected, ids) };
}

/**
 * Whether the same caller calls the same function nearer to the root.
 * @param {import("sonde/backend/shape.js").Shape} shape
 * @param {number} node
 */
function isRepeatedCall({ parents, functions, isOutermost }, node) {
  const callee = functions[node];
  const caller = functions[at(parents, node)];
  while (!isOutermost[node]) {
    do node = at(parents, node);
    while (functions[node] !== callee);
    if (functions[at(parents, node)] === caller) return true;
  }
  return false;
}

/** @param {Float64Array} totals */
function listNeighbours(totals) {
  return Array.from(totals, (total, id) => ({ function: id, total }))
    .filter((row) => row.function !== 0 && row.total !== 0)
    .sort((a, b) => Math.abs(b.total) - Math.abs(a.total) || a.function - b.function)
    .slice(0, MAX_NEIGHBOURS);
}

/**
 * @param {Selected} selected
 * @param {{ function: number }} query
 * @returns {import("sonde/queries.js").Neighbours}
 */
export function neighbours(selected, { function: id }) {
  const { dataset, shape } = selected;
  const { totals } = selected.weights();
  const ofCallers = new Float64Array(dataset.functions.length);
  const ofCallees = new Float64Array(dataset.functions.length);
  for (let node = 1; id !== 0 && node < shape.functions.length; node++) {
    const callee = at(shape.functions, node);
    const caller = at(shape.functions, at(shape.parents, node));
    if ((callee !== id && caller !== id) || isRepeatedCall(shape, node)) continue;
    if (callee === id) addTo(ofCallers, caller, at(totals, node));
    if (caller === id) addTo(ofCallees, callee, at(totals, node));
  }
  const { self, total } = weighFunctions(selected)[id] ?? { self: 0, total: 0 };
  const callers = listNeighbours(ofCallers);
  const callees = listNeighbours(ofCallees);
  const ids = [id, ...[...callers, ...callees].map((row) => row.function)];
  return { weight: { self, total }, callers, callees, ...summaryOf(selected, ids) };
}
