// Reads the profile that src/view/explorer/pack.c put into a single file.

/**
 * @typedef {object} PackedMarker
 * @property {number} thread
 * @property {string} name
 * @property {string} category
 * @property {string} fields
 * @property {number | null} colour
 * @property {boolean} isInstant
 * @property {number} lane
 * @property {number} node 0 if it has no stack.
 * @property {number} start
 * @property {number} duration
 */

/**
 * @typedef {object} Header
 * @property {import("sonde/queries.js").Profile} profile
 * @property {number} nodeCount
 * @property {number} samplesMetric -1 if each row is one sample.
 * @property {number[]} rowEnds For each thread. Rows lie thread by thread, in time order.
 * @property {{ varies: boolean, constant: number, greatest: number, unitNs: number }[]} metrics
 * @property {Omit<import("sonde/queries.js").FunctionInfo, "matches">[]} functions
 * @property {number[]} isExternal
 * @property {number[]} isTruncationMark
 * @property {{ metrics: number, cells: string[] }[]} details `metrics` has a bit for each.
 * @property {PackedMarker[]} markers Thread by thread, by their start.
 * @property {{ times: number[], values: (number | null)[] }[]} counters
 * @property {Record<number, Omit<import("sonde/queries.js").Annotation, "ignoresSelection">>} annotations
 */

/**
 * Node 0 is the root, and parents precede their children.
 * @typedef {{ parents: ArrayLike<number>, functions: ArrayLike<number> }} CallTree
 */

/**
 * @typedef {object} Columns
 * @property {CallTree} tree
 * @property {Float64Array} times Negative for a row that has none.
 * @property {Uint32Array} nodes
 * @property {Uint8Array} categories
 * @property {Uint32Array} detailIds
 * @property {Float64Array[]} values For each metric.
 */
/** @typedef {Header & Columns} Dataset */

/**
 * An item that is known to exist.
 * @template Item
 * @param {ArrayLike<Item>} items
 * @param {number} position
 */
export function at(items, position) {
  return /** @type {Item} */ (items[position]);
}

/**
 * @param {Float64Array} sums
 * @param {number} position
 * @param {number} amount
 */
export function addTo(sums, position, amount) {
  sums[position] = /** @type {number} */ (sums[position]) + amount;
}

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * Returns a function that reads the next zigzag varint.
 * @param {Uint8Array} bytes
 * @param {number} position
 */
function numbersOf(bytes, position) {
  return () => {
    let byte = at(bytes, position++);
    const isNegative = byte & 1;
    let half = (byte & 0x7f) >> 1;
    for (let scale = 64; byte >= 0x80; scale *= 128) {
      byte = at(bytes, position++);
      half += (byte & 0x7f) * scale;
    }
    return isNegative ? -half - 1 : half;
  };
}

/**
 * @param {number} count
 * @param {() => number} next
 * @returns {CallTree}
 */
function readTree(count, next) {
  const parents = new Uint32Array(count);
  const functions = new Uint32Array(count);
  for (let node = 1; node < count; node++) {
    let parent = node - 1;
    for (let climb = next(); climb > 0; climb--) parent = at(parents, parent);
    parents[node] = parent;
  }
  for (let node = 1; node < count; node++) functions[node] = next();
  return { parents, functions };
}

/**
 * @param {string} base64
 * @returns {Promise<Dataset>}
 */
export async function unpack(base64) {
  const bytes = await inflate(base64);
  const lineEnd = bytes.indexOf(10);
  /** @type {Header} */
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, lineEnd)));
  const next = numbersOf(bytes, lineEnd + 1);
  const tree = readTree(header.nodeCount, next);
  const count = header.rowEnds.at(-1) ?? 0;
  const interval = Math.floor(header.profile.interval / 1000);
  let microseconds = 0;
  const times = new Float64Array(count).map(() => {
    microseconds += next() + interval;
    return microseconds < 0 ? -1 : microseconds * 1000;
  });
  const nodes = new Uint32Array(count).map(next);
  const categories = new Uint8Array(count).map(
    (_, row) => at(header.functions, at(tree.functions, at(nodes, row))).category + next(),
  );
  const detailIds = new Uint32Array(count).map(next);
  const values = header.metrics.map(({ varies, constant }) =>
    varies ? new Float64Array(count).map(next) : new Float64Array(count).fill(constant),
  );
  return { ...header, tree, times, nodes, categories, detailIds, values };
}
