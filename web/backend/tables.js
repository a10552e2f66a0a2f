// The tables of markers and of samples.
import { hasMetric, holding, pageOf, rowsOf } from "sonde/backend/scope.js";
import { summaryOf } from "sonde/backend/selection.js";
import { at } from "sonde/backend/unpack.js";

/** @typedef {import("sonde/backend/selection.js").Selected} Selected */
/** @typedef {import("sonde/queries.js").Column} Column */
/** @typedef {import("sonde/queries.js").Queries} Queries */

const MAX_STACK_NAMES = 256;
/** @type {Column[]} */
const DETAIL_COLUMNS = ["process", "thread", "cpu", "cpu_mode", "unwind_error", "labels"];
/** @type {Column[]} */
const STACK_COLUMNS = ["module", "function", "stack"];

/**
 * From the root on.
 * @param {import("sonde/backend/unpack.js").Dataset} dataset
 * @param {import("sonde/backend/unpack.js").CallTree} tree
 * @param {number} node
 */
function namesOf(dataset, { parents, functions }, node) {
  const names = [];
  for (; node; node = at(parents, node))
    names.push(at(dataset.functions, at(functions, node)).name);
  return names.reverse();
}

/**
 * @param {Selected} selected
 * @param {Queries["markers"][0] & { search?: string }} query
 * @returns {import("sonde/queries.js").Markers}
 */
export function markers({ dataset, scope }, query) {
  const threads = new Set(scope.threads);
  const holds = holding(query.search ?? "");
  const all = dataset.markers
    .filter(
      ({ thread, start, duration, name, category, fields }) =>
        threads.has(thread) &&
        start < scope.until &&
        start + duration >= scope.from &&
        (!query.search || holds(name) || holds(category) || holds(fields)),
    )
    .sort((a, b) => (query.sort === "duration" ? b.duration - a.duration : a.start - b.start));
  const rows = pageOf(all, query).map((marker) => {
    const { start, thread, name, category, fields } = marker;
    const end = marker.isInstant ? null : start + marker.duration;
    const stack = namesOf(dataset, dataset.tree, marker.node);
    return { start, end, thread, name, category, fields, stack };
  });
  return { count: all.length, rows };
}

/**
 * @param {Selected} selected
 * @param {number} row
 */
function leafOf({ dataset, shape }, row) {
  return at(shape.leafOf, at(dataset.nodes, row));
}

/**
 * @param {Selected} selected
 * @param {number} row
 * @param {Column} column
 */
function cellOf(selected, row, column) {
  const { dataset, shape } = selected;
  const leaf = leafOf(selected, row);
  if (column === "stack") {
    const names = namesOf(dataset, shape, leaf);
    return (names.length > MAX_STACK_NAMES ? "…;" : "") + names.slice(-MAX_STACK_NAMES).join(";");
  }
  const info = at(dataset.functions, at(shape.functions, leaf));
  if (column === "module") return info.module;
  if (column === "function") return info.name;
  return at(at(dataset.details, at(dataset.detailIds, row)).cells, DETAIL_COLUMNS.indexOf(column));
}

/** @param {Selected} selected */
function wantedRows(selected) {
  const { dataset, scope, search } = selected;
  const rows = [];
  for (const thread of scope.threads) {
    const { begin, end } = rowsOf(dataset, thread, scope.from, scope.until);
    for (let row = begin; row < end; row++) {
      const leaf = leafOf(selected, row);
      if (hasMetric(dataset, row, scope.metric) && (search ? search.holdsMatch[leaf] : leaf))
        rows.push(row);
    }
  }
  return rows;
}

/**
 * @param {Selected} selected
 * @param {number} row
 */
function entryOf({ dataset, scope }, row) {
  const { samplesMetric, values } = dataset;
  const samples = hasMetric(dataset, row, samplesMetric) ? at(at(values, samplesMetric), row) : 1;
  return { row, samples, weight: at(at(values, scope.metric), row) };
}

/**
 * The heaviest first. A group's first row stands for it.
 * @param {Selected} selected
 * @param {Column[]} columns
 */
function groupsOf(selected, columns) {
  const { dataset, shape } = selected;
  /** @type {Map<string, ReturnType<typeof entryOf>>} */
  const byCells = new Map();
  /** @type {Map<number, ReturnType<typeof entryOf>>} Spares most rows the making of a text. */
  const byIds = new Map();
  for (const row of wantedRows(selected)) {
    const leaf = leafOf(selected, row);
    const ids = leaf * dataset.details.length + at(dataset.detailIds, row);
    let group = byIds.get(ids);
    if (!group) {
      /** @type {Partial<Record<Column, number>>} */
      const keys = { stack: leaf, function: at(shape.functions, leaf) };
      const key = columns.map((column) => keys[column] ?? cellOf(selected, row, column)).join("\0");
      group = byCells.get(key) ?? { row, samples: 0, weight: 0 };
      byCells.set(key, group);
      byIds.set(ids, group);
    }
    const { samples, weight } = entryOf(selected, row);
    group.samples += samples;
    group.weight += weight;
  }
  return [...byCells.values()].sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
}

/**
 * @param {Selected} selected
 * @param {Queries["samples"][0]} query
 * @returns {import("sonde/queries.js").Samples}
 */
export function samples(selected, query) {
  const { times, details } = selected.dataset;
  const groupBy = (query.groupBy ?? []).filter(
    (column) => DETAIL_COLUMNS.includes(column) || STACK_COLUMNS.includes(column),
  );
  const groups = groupBy.length ? groupsOf(selected, groupBy) : null;
  const listed = groups ? [] : wantedRows(selected).sort((a, b) => at(times, a) - at(times, b));
  const entries = groups
    ? pageOf(groups, query)
    : pageOf(listed, query).map((row) => entryOf(selected, row));
  const filled = DETAIL_COLUMNS.filter((_, i) => details.some(({ cells }) => cells[i]));
  const columns = groups ? groupBy : [...filled, ...STACK_COLUMNS];
  const rows = entries.map(({ row, samples, weight }) => ({
    time: groups || at(times, row) < 0 ? null : at(times, row),
    samples,
    weight,
    cells: columns.map((column) => cellOf(selected, row, column)),
  }));
  return { count: (groups ?? listed).length, columns, rows, ...summaryOf(selected, []) };
}
