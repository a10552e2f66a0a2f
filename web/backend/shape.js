// The call tree after focus, hiding and collapsing.
import { at } from "sonde/backend/unpack.js";

const NO_STACK = 1;
const EXTERNAL = 2;

/** @typedef {import("sonde/backend/unpack.js").CallTree} CallTree */
/** @typedef {{ focus: number[], hide: number[], myCode: boolean, collapse: boolean }} Reshaping */

/**
 * @typedef {object} ShapeIndex
 * @property {Uint32Array} leafOf For each node of the dataset, where its samples go; 0 if they are
 *   out of focus.
 * @property {Uint32Array} firstChild 0 for none, as is the next.
 * @property {Uint32Array} nextSibling
 * @property {Uint8Array} isOutermost Whether no ancestor has the node's function.
 */
/** @typedef {CallTree & ShapeIndex} Shape */

/**
 * @param {import("sonde/backend/unpack.js").Dataset} dataset
 * @param {Reshaping} reshaping
 */
function rewrite({ tree, isExternal, isTruncationMark }, { focus, hide, myCode, collapse }) {
  const parents = [0];
  const functions = [0];
  /** @type {Map<number, number>} */
  const children = new Map();
  /** @type {(parent: number, id: number) => number} */
  const childOf = (parent, id) => {
    const key = parent * isExternal.length + id;
    if (!children.has(key)) {
      children.set(key, parents.push(parent) - 1);
      functions.push(id);
    }
    return children.get(key) ?? 0;
  };
  /** @type {(parent: number, id: number) => number} */
  const call = (parent, id) => {
    if (!isTruncationMark[id] && (hide.includes(id) || (myCode && isExternal[id]))) return parent;
    for (let node = collapse ? parent : 0; node; node = at(parents, node))
      if (functions[node] === id) return node;
    return childOf(parent, id);
  };
  const count = tree.parents.length;
  const found = new Uint32Array(count);
  const places = new Uint32Array(count);
  for (let node = 1; node < count; node++) {
    const parent = at(tree.parents, node);
    const id = at(tree.functions, node);
    let passed = at(found, parent);
    while (focus[passed] === id) passed++;
    found[node] = passed;
    if (passed === focus.length) places[node] = call(at(places, parent), id);
  }
  // A sample whose frames are all hidden still needs a place.
  const leafOf = places.map((place, node) => {
    if (node === 0 || found[node] !== focus.length) return 0;
    if (!myCode) return place || childOf(0, NO_STACK);
    return place === 0 || isTruncationMark[at(functions, place)] ? childOf(place, EXTERNAL) : place;
  });
  return { parents, functions, leafOf };
}

/**
 * @param {CallTree} tree
 * @param {number} functionCount
 */
function index({ parents, functions }, functionCount) {
  const firstChild = new Uint32Array(parents.length);
  const nextSibling = new Uint32Array(parents.length);
  for (let node = parents.length - 1; node > 0; node--) {
    nextSibling[node] = at(firstChild, at(parents, node));
    firstChild[at(parents, node)] = node;
  }
  const isOutermost = new Uint8Array(parents.length);
  const isOnPath = new Uint8Array(functionCount);
  for (let node = at(firstChild, 0); node;) {
    isOutermost[node] = 1 - at(isOnPath, at(functions, node));
    isOnPath[at(functions, node)] = 1;
    let next = at(firstChild, node);
    for (; !next && node; node = at(parents, node)) {
      if (isOutermost[node]) isOnPath[at(functions, node)] = 0;
      next = at(nextSibling, node);
    }
    node = next;
  }
  return { firstChild, nextSibling, isOutermost };
}

/**
 * @param {import("sonde/backend/unpack.js").Dataset} dataset
 * @param {Reshaping} reshaping
 * @returns {Shape}
 */
export function shapeOf(dataset, reshaping) {
  const { focus, hide, myCode, collapse } = reshaping;
  const tree =
    focus.length || hide.length || myCode || collapse
      ? rewrite(dataset, reshaping)
      : { ...dataset.tree, leafOf: new Uint32Array(dataset.nodeCount).map((_, node) => node) };
  return { ...tree, ...index(tree, dataset.functions.length) };
}
