// A tree's columns as linked nodes. Nothing here recurses, as stacks can be very deep.

/** @import { FunctionInfo, Legend, Tree } from "sonde/queries.js" */

/**
 * @typedef {object} CallNode
 * @property {number} id Its function; 0 for the root above all stacks.
 * @property {FunctionInfo} info
 * @property {number} level 0 for that root.
 * @property {number} total
 * @property {number} self
 * @property {number} matched
 * @property {number} childCount With those that are not held.
 * @property {CallNode | null} parent
 * @property {CallNode[]} children
 * @property {number} size Its width: like `total`, but gains and losses do not cancel out.
 */

/** @type {FunctionInfo} */
const ALL = {
  name: "all",
  module: "",
  file: "",
  line: 0,
  category: -1,
  kind: "state",
  matches: false,
};

/** @param {Legend} legend @param {number} id */
export const infoOf = (legend, id) => legend.functions[id] ?? ALL;

/** The root, then all nodes in the answer's order. @param {Tree} tree */
export function linkNodes(tree) {
  /** @type {CallNode} */
  const root = {
    id: 0,
    info: ALL,
    level: 0,
    total: tree.total,
    self: 0,
    matched: tree.matched,
    childCount: tree.rootCount,
    parent: null,
    children: [],
    size: 0,
  };
  const latest = [root];
  const nodes = tree.function.map((id, at) => {
    const depth = tree.depth[at] ?? 0;
    const parent = latest[depth] ?? root;
    /** @type {CallNode} */
    const node = {
      id,
      info: infoOf(tree, id),
      level: depth + 1,
      total: tree.totals[at] ?? 0,
      self: tree.selves[at] ?? 0,
      matched: tree.matches[at] ?? 0,
      childCount: tree.childCount[at] ?? 0,
      parent,
      children: [],
      size: 0,
    };
    parent.children.push(node);
    return (latest[depth + 1] = node);
  });
  for (const node of [...nodes].reverse().concat(root)) {
    let rest = node.total;
    for (const child of node.children) {
      node.size += child.size;
      rest -= child.total;
    }
    node.size += Math.abs(rest);
  }
  return { root, nodes };
}

/** @param {CallNode} node */
export function pathTo(node) {
  const path = [];
  for (let step = node; step.parent; step = step.parent) path.push(step.id);
  return path.reverse();
}

/** The node at the end of as much of the path as exists. @param {CallNode} root @param {number[]} path */
export function follow(root, path) {
  let node = root;
  for (const id of path) {
    const next = node.children.find((child) => child.id === id);
    if (!next) break;
    node = next;
  }
  return node;
}

/** @param {number[]} list @param {number[]} start */
export const startsWith = (list, start) => start.every((item, at) => list[at] === item);
