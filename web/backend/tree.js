// A node of the inverted tree is a group of leaves that are followed towards the root together.
import { summaryOf } from "sonde/backend/selection.js";
import { at } from "sonde/backend/unpack.js";

/** @typedef {import("sonde/backend/selection.js").Selected} Selected */

/**
 * @typedef {object} Branch
 * @property {number} id Its function.
 * @property {number} depth
 * @property {number[]} members The upright tree's node or, in an inverted tree, pairs of a leaf and
 *   the next node on its way up.
 * @property {number} total
 * @property {number} self
 * @property {number} matched
 */

/**
 * @param {Selected} selected
 * @returns {(parent: Branch) => Branch[]}
 */
function callees({ shape, weights }) {
  const { selves, totals, matches } = weights();
  return ({ members, depth }) => {
    const children = [];
    let node = at(shape.firstChild, at(members, 0));
    for (; node; node = at(shape.nextSibling, node))
      children.push({
        id: at(shape.functions, node),
        depth: depth + 1,
        members: [node],
        total: at(totals, node),
        self: at(selves, node),
        matched: matches?.[node] ?? 0,
      });
    return children;
  };
}

/**
 * @param {Selected} selected
 * @returns {(parent: Branch) => Branch[]}
 */
function callers({ shape, search, weights }) {
  const { selves } = weights();
  return ({ members, depth }) => {
    /** @type {Map<number, Branch>} */
    const children = new Map();
    for (let i = 0; i < members.length; i += 2) {
      const leaf = at(members, i);
      const node = at(members, i + 1);
      if (node === 0) continue;
      const id = at(shape.functions, node);
      let child = children.get(id);
      if (!child) {
        child = { id, depth: depth + 1, members: [], total: 0, self: 0, matched: 0 };
        children.set(id, child);
      }
      child.members.push(leaf, at(shape.parents, node));
      child.total += at(selves, leaf);
      if (depth < 0) child.self = child.total;
      if (search?.holdsMatch[leaf]) child.matched += at(selves, leaf);
    }
    return [...children.values()];
  };
}

/** @param {Float64Array} selves */
function climbersFrom(selves) {
  const members = [];
  for (let node = 1; node < selves.length; node++) if (selves[node]) members.push(node, node);
  return members;
}

/**
 * @param {Selected} selected
 * @param {import("sonde/queries.js").TreeQuery} query
 * @returns {import("sonde/queries.js").Tree}
 */
export function tree(selected, query) {
  const { selves, totals } = selected.weights();
  const childrenOf = query.inverted ? callers(selected) : callees(selected);
  const members = query.inverted ? climbersFrom(selves) : [0];
  const waiting = [{ id: 0, depth: -1, members, total: at(totals, 0), self: 0, matched: 0 }];
  /** @type {import("sonde/queries.js").TreeNodes} */
  const nodes = {
    pathLength: Infinity,
    rootCount: 0,
    hasMoreLevels: false,
    depth: [],
    function: [],
    totals: [],
    selves: [],
    matches: [],
    childCount: [],
  };
  let least = 0;
  for (let branch; (branch = waiting.pop());) {
    const children = childrenOf(branch).filter((child) => child.total !== 0);
    if (branch.depth < 0) {
      nodes.rootCount = children.length;
    } else {
      nodes.depth.push(branch.depth);
      nodes.function.push(branch.id);
      nodes.totals.push(branch.total);
      nodes.selves.push(branch.self);
      nodes.matches.push(branch.matched);
      nodes.childCount.push(children.length);
    }
    const depth = branch.depth + 1;
    if (nodes.pathLength === Infinity) {
      const onPath = children.find((child) => child.id === query.path?.[depth]);
      if (onPath) {
        waiting.push(onPath);
        continue;
      }
      nodes.pathLength = depth;
      least = (query.least ?? 0) * Math.abs(branch.total);
    }
    const kept = children.filter((child) => Math.abs(child.total) >= least);
    if (depth - nodes.pathLength >= (query.levels ?? Infinity)) {
      nodes.hasMoreLevels ||= kept.length > 0;
      continue;
    }
    kept.sort((a, b) => Math.abs(b.total) - Math.abs(a.total) || a.id - b.id);
    for (const child of kept.slice(0, query.limit ?? Infinity).reverse()) waiting.push(child);
  }
  return { ...nodes, ...summaryOf(selected, nodes.function) };
}
