// What a query selects. Each step is kept until a query differs in it.
import { holding, known, rowsOf, scopeOf } from "sonde/backend/scope.js";
import { shapeOf } from "sonde/backend/shape.js";
import { addTo, at } from "sonde/backend/unpack.js";

/** @typedef {import("sonde/backend/unpack.js").Dataset} Dataset */
/** @typedef {import("sonde/backend/shape.js").Shape} Shape */
/** @typedef {ReturnType<ReturnType<typeof selector>>} Selected */

/**
 * Remembers the result for the last arguments.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} work
 * @returns {(...given: Arguments) => Result}
 */
function remembering(work) {
  /** @type {{ given: Arguments, result: Result } | undefined} */
  let last;
  return (...given) => {
    if (!last?.given.every((argument, i) => argument === given[i]))
      last = { given, result: work(...given) };
    return last.result;
  };
}

/**
 * @param {Dataset} dataset
 * @param {Shape} shape
 * @param {string} search
 */
function findMatches(dataset, { parents, functions }, search) {
  if (!search) return null;
  const fields = /** @type {const} */ (["module", "file"]);
  const field = fields.find((name) => search.startsWith(`${name}:`));
  const holds = holding(field ? search.slice(field.length + 1) : search);
  const isMatch = Uint8Array.from(dataset.functions, (info) => +holds(info[field ?? "name"]));
  const holdsMatch = new Uint8Array(parents.length);
  for (let node = 1; node < parents.length; node++)
    holdsMatch[node] = at(holdsMatch, at(parents, node)) | at(isMatch, at(functions, node));
  return { isMatch, holdsMatch };
}

/**
 * @param {Shape} shape
 * @param {Float64Array} selves
 */
function sumUp({ parents }, selves) {
  const sums = selves.slice();
  for (let node = parents.length - 1; node > 0; node--)
    addTo(sums, at(parents, node), at(sums, node));
  return sums;
}

/**
 * @param {Dataset} dataset
 * @param {Shape} shape
 * @param {import("sonde/backend/scope.js").Scope} scope
 */
function weigh(dataset, shape, scope) {
  const selves = new Float64Array(shape.parents.length);
  const values = at(dataset.values, scope.metric);
  for (const thread of scope.threads) {
    const { begin, end } = rowsOf(dataset, thread, scope.from, scope.until);
    for (let row = begin; row < end; row++)
      addTo(selves, at(shape.leafOf, at(dataset.nodes, row)), at(values, row));
  }
  selves[0] = 0;
  return { selves, totals: sumUp(shape, selves) };
}

/** @param {Dataset} dataset */
export function selector(dataset) {
  const shaped = remembering((/** @type {string} */ key) => shapeOf(dataset, JSON.parse(key)));
  const searched = remembering(findMatches);
  const weighed = remembering((/** @type {Shape} */ shape, /** @type {string} */ key) =>
    weigh(dataset, shape, scopeOf(dataset, JSON.parse(key))),
  );
  const matched = remembering(
    /** @type {(shape: Shape, selves: Float64Array, holdsMatch: Uint8Array) => Float64Array} */
    (shape, selves, holdsMatch) =>
      sumUp(
        shape,
        selves.map((self, node) => (holdsMatch[node] ? self : 0)),
      ),
  );
  return (/** @type {import("sonde/queries.js").Selection} */ query) => {
    const focus = known(query.focus, 1, dataset.functions.length);
    const hide = known(query.hide, 1, dataset.functions.length);
    const { metric, threads, from, until, myCode, collapse } = query;
    const shape = shaped(JSON.stringify({ focus, hide, myCode: !!myCode, collapse: !!collapse }));
    const search = searched(dataset, shape, query.search ?? "");
    const weights = () => {
      const { selves, totals } = weighed(shape, JSON.stringify({ metric, threads, from, until }));
      return { selves, totals, matches: search && matched(shape, selves, search.holdsMatch) };
    };
    return { dataset, scope: scopeOf(dataset, query), focus, hide, shape, search, weights };
  };
}

/**
 * @param {Selected} selected
 * @param {number[]} ids
 * @returns {import("sonde/queries.js").Legend}
 */
export function legendOf({ dataset, search }, ids) {
  /** @type {import("sonde/queries.js").Legend["functions"]} */
  const functions = {};
  for (const id of known(ids, 1, dataset.functions.length))
    functions[id] ??= { ...at(dataset.functions, id), matches: search?.isMatch[id] === 1 };
  return { functions };
}

/**
 * @param {Selected} selected
 * @param {number[]} ids
 * @returns {import("sonde/queries.js").Summary}
 */
export function summaryOf(selected, ids) {
  const { totals, matches } = selected.weights();
  const legend = legendOf(selected, ids.concat(selected.focus, selected.hide));
  return { total: at(totals, 0), matched: matches?.[0] ?? 0, ...legend };
}
