// The flame graph: merged stacks from the top down, the heaviest on the left.
import { button, definitions, element, onKeys } from "sonde/base/dom.js";
import { formatShare } from "sonde/base/format.js";
import { signColour } from "sonde/base/palette.js";
import { selectionOf } from "sonde/state.js";
import { Boxes, levelsInSight, TRUNK_SHARE } from "sonde/views/boxes.js";
import { emptyMessage } from "sonde/views/cells.js";
import { entriesFor, Legend, SIGN_ENTRIES } from "sonde/views/legend.js";
import { follow, linkNodes, pathTo, startsWith } from "sonde/views/nodes.js";

/** @import { App } from "sonde/app.js" */
/** @import { Selection, Tree, TreeQuery } from "sonde/queries.js" */
/** @import { Box } from "sonde/views/boxes.js" */
/** @import { CallNode } from "sonde/views/nodes.js" */

/**
 * @typedef {object} Held
 * @property {Selection & TreeQuery} query
 * @property {boolean} hasMoreLevels
 * @property {CallNode} root
 * @property {number} levels
 * @property {import("sonde/views/legend.js").Entries} entries
 * @property {boolean} hasLosses Whether a weight is negative.
 */

const MOST_HELD = 8;
const MOST_ENTRY_POINTS = 3;
const NARROWEST_BOX = 0.5;

/**
 * It depends on the window alone, so it can be asked before the page is laid out.
 * @param {import("sonde/state.js").State} state
 * @param {number} scrolled
 */
export function flameQuery(state, scrolled) {
  const { inverted, path } = state;
  const least = 1 / (256 * Math.ceil((innerWidth + 1) / 256));
  return { ...selectionOf(state), inverted, path, least, levels: levelsInSight(scrolled) };
}

/** @param {Held["query"]} query */
const subjectOf = (query) => JSON.stringify({ ...query, path: 0, least: 0, levels: 0 });

export class FlameView {
  /** Answers about one selection, the newest first. A zoom draws from them. @type {Held[]} */
  #held = [];
  /** @type {Held | undefined} */
  #shown;
  /** @type {CallNode | undefined} */
  #zoomed;
  /** @type {CallNode | undefined} */
  #cursor;
  #legend = new Legend();
  /** The function whose boxes are drawn as selected. @type {number | null} */
  #framed = null;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.channel = app.channel("tree", (tree, query) => this.#receive(tree, query));
    /** @type {Boxes<CallNode>} */
    this.boxes = new Boxes(app, "Flame graph", {
      layOut: (width, levels) => this.#layOut(width, levels),
      describe: (node) => [definitions(this.#figures(node))],
      note: (node) => formatShare(node.total, this.#shown?.root.total ?? 0),
      select: (node) => this.#select(node),
      activate: (node) => app.update({ path: pathTo(node) }),
      isSelected: (node) => node === this.#cursor,
      onMove: () => this.#ask(),
    });
    const { surface } = this.boxes;
    surface.canvas.onclick = (event) => this.boxes.click(event);
    onKeys(surface.element, { Escape: () => app.update({ path: [] }) });
    const properties = { className: "link", title: "Key Esc" };
    this.zoomOut = button("Zoom out", () => app.update({ path: [] }), properties);
    const foot = element("div", "foot", this.#legend.element, this.zoomOut);
    this.element = element("div", "column", surface.element, foot);
  }

  focus() {
    this.boxes.surface.element.focus();
  }

  show() {
    this.zoomOut.hidden = this.app.state.path.length === 0;
    this.#choose();
    this.#ask();
  }

  #ask() {
    const query = flameQuery(this.app.state, this.boxes.reach);
    if (JSON.stringify(query) === JSON.stringify(this.#shown?.query)) this.channel.forget();
    else this.channel.want(query);
  }

  /** @param {Tree} tree @param {Held["query"]} query */
  #receive(tree, query) {
    const hasLosses = tree.totals.some((total) => total < 0);
    const related = this.#held.filter((held) => subjectOf(held.query) === subjectOf(query));
    // The oldest is most likely the whole graph, which every zoom out can use.
    if (related.length >= MOST_HELD) related.splice(-2, 1);
    const { root, nodes } = linkNodes(tree);
    const levels = 1 + nodes.reduce((most, { level }) => Math.max(most, level), 0);
    const entries = hasLosses
      ? SIGN_ENTRIES
      : entriesFor(
          this.app.palette,
          nodes.map((node) => [node.info, node.total]),
        );
    const { hasMoreLevels } = tree;
    this.#held = [{ query, root, levels, hasMoreLevels, hasLosses, entries }, ...related];
    this.#choose();
  }

  /** Takes the answer that has the most detail about the zoomed box. */
  #choose() {
    const { state } = this.app;
    /** @param {Held} held */
    const fit = ({ query: { path = [] } }) => (startsWith(state.path, path) ? path.length : -1);
    const held = [...this.#held].sort((a, b) => fit(b) - fit(a))[0];
    if (!held) return;
    const zoomed = follow(held.root, state.path);
    const isNew = held !== this.#shown;
    if (isNew) {
      this.boxes.setLevels(held.levels, held.hasMoreLevels);
      this.boxes.message.textContent = held.root.childCount === 0 ? emptyMessage(this.app) : "";
      this.#legend.show(held.entries);
    }
    const place = subjectOf({ ...held.query, from: 0, until: 0, search: "" }) + pathTo(zoomed);
    const { levels, hasMoreLevels } = held;
    const trunk = {
      start: zoomed.level,
      fork: endOfTrunk(zoomed, !held.query.inverted),
      levels,
      hasMoreLevels,
    };
    if (fit(held) >= 0) this.boxes.openAtFork(place, trunk);
    if (zoomed !== this.#zoomed || state.function !== this.#framed) this.boxes.surface.redraw();
    this.#shown = held;
    this.#zoomed = zoomed;
    this.#framed = state.function;
    if (!this.#cursor) return;
    const cursor = follow(held.root, pathTo(this.#cursor));
    const isKept = cursor.level === this.#cursor.level && cursor.id === (state.function ?? 0);
    this.#cursor = isKept ? cursor : undefined;
    if (isNew && this.element.isConnected)
      this.app.select(this.app.selected, isKept ? this.#detail(cursor) : "");
  }

  /** @param {CallNode} node */
  #select(node) {
    this.#cursor = node;
    this.app.select(node.id ? node : null, this.#detail(node));
  }

  /** @param {CallNode} node */
  #detail(node) {
    return this.#figures(node)
      .map((pair) => pair.join(" "))
      .join(" · ");
  }

  /** @param {CallNode} node @returns {[string, string][]} */
  #figures(node) {
    if (!this.#shown) return [];
    const { query, root } = this.#shown;
    const { named } = this.app.amounts(query);
    /** @param {string} label @param {number} weight @returns {[string, string][]} */
    const line = (label, weight) => [
      [label, `${formatShare(weight, root.total)} (${named(weight)})`],
    ];
    const first = !query.inverted || node.level === 0 ? "Total" : node.level > 1 ? "Via" : "Self";
    return [
      ...line(first, node.total),
      ...(query.inverted || node.level === 0 ? [] : line("Self", node.self)),
      ...(query.search ? line("Matched", node.matched) : []),
    ];
  }

  /** @param {number} fullWidth @param {number} levels */
  #layOut(fullWidth, levels) {
    const zoomed = this.#zoomed;
    if (!this.#shown || !zoomed || this.#shown.root.childCount === 0) return [];
    const { query, hasLosses } = this.#shown;
    /** @param {CallNode} node @param {number} x @param {number} width @returns {Box<CallNode>} */
    const boxOf = (node, x, width) => {
      const isMiss = Boolean(query.search) && !node.info.matches;
      const colour = hasLosses ? signColour(node.total) : this.app.palette.ofFunction(node.info);
      const isFaded = isMiss || node.level === 0 || node.level < zoomed.level;
      const matchedPart = isMiss ? node.matched / node.total : 0;
      return { item: node, level: node.level, x, width, colour, isFaded, matchedPart };
    };
    const boxes = [boxOf(zoomed, 0, fullWidth)];
    const scale = fullWidth / zoomed.size;
    // The list grows as it is walked, level by level.
    for (const box of boxes) {
      if (box.level + 1 >= levels) break;
      let { x } = box;
      for (const child of box.item.children) {
        const width = child.size * scale;
        if (width >= NARROWEST_BOX) boxes.push(boxOf(child, x, width));
        x += width;
      }
    }
    for (let node = zoomed.parent; node; node = node.parent) boxes.push(boxOf(node, 0, fullWidth));
    return boxes;
  }
}

/**
 * The last level down to which nearly all stacks below `start` stay together, if others follow.
 * @param {CallNode} start
 * @param {boolean} hasEntryPoints Then a few roots, such as those of threads, do not count as a fork.
 */
function endOfTrunk(start, hasEntryPoints) {
  let ends = [start];
  for (let level = start.level; ; level++) {
    const count = level === 0 && hasEntryPoints ? MOST_ENTRY_POINTS : 1;
    ends = ends.flatMap(({ children }) => children.slice(0, count));
    if (ends.length === 0) return null;
    if (ends.reduce((sum, { size }) => sum + size, 0) < start.size * TRUNK_SHARE) return level;
  }
}
