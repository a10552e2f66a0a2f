// The call tree. Its heavy part comes at once and is open; the rest is asked for when it shows.
import { clamp, element, onKeys } from "sonde/base/dom.js";
import { formatCount } from "sonde/base/format.js";
import { Table } from "sonde/base/table.js";
import { showMenu } from "sonde/parts/actions.js";
import * as cells from "sonde/views/cells.js";
import { follow, linkNodes, pathTo } from "sonde/views/nodes.js";

/** @import { App } from "sonde/app.js" */
/** @import { Selection, Tree, TreeQuery } from "sonde/queries.js" */
/** @import { CallNode } from "sonde/views/nodes.js" */

/**
 * What the user opened or closed, as a tree of functions. It outlasts a change of filters.
 * @typedef {{ isOpen?: boolean, opensHeavy?: boolean, below: Map<number, Choice> }} Choice
 */

/**
 * A call or, if `isRest`, the children of a call that are not held.
 * @typedef {{ node: CallNode, choice: Choice, isOpen: boolean, isRest: boolean }} Row
 */

const AT_FIRST = { least: 0.005, levels: 128 };
const CHILDREN_AT_ONCE = 200;
const OPEN_FROM_SHARE = 0.15;
const INDENT = 14;

/** @param {Choice} choice @param {number} id */
function choiceBelow({ below }, id) {
  const choice = below.get(id) ?? { below: new Map() };
  below.set(id, choice);
  return choice;
}

export class TreeView {
  /** @type {{ root: CallNode, query: Selection & TreeQuery } | null} */
  #held = null;
  /** @type {Row[]} */
  #rows = [];
  /** @type {Choice} */
  #choices = { below: new Map() };
  #indent = { base: 0, step: INDENT };

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.channel = app.channel("tree", (tree, query) => this.#receive(tree, query));
    this.branches = app.channel("tree", (tree, query) => this.#graft(tree, query));
    this.children = app.channel("tree", (tree, query) => this.#graft(tree, query));
    this.table = new Table("Call tree", {
      row: (at) => this.#draw(at),
      prepare: (first, end) => this.#prepare(this.#rows.slice(first, end)),
      select: () => this.#select(),
      activate: () => this.#setOpen(!this.#row?.isOpen),
      menu: (_, x, y) => app.selected && showMenu(app, app.selected, x, y),
    });
    this.element = this.table.element;
    this.element.role = "treegrid";
    onKeys(this.element, {
      ArrowRight: () =>
        this.#row?.isOpen ? this.table.select(this.table.cursor + 1) : this.#setOpen(true),
      ArrowLeft: () => (this.#row?.isOpen ? this.#setOpen(false) : this.#selectParent()),
      "*": () => this.#openHeavy(),
    });
  }

  get #row() {
    return this.#rows[this.table.cursor];
  }

  focus() {
    this.element.focus();
  }

  show() {
    this.channel.want({ ...this.app.selection, inverted: this.app.state.inverted, ...AT_FIRST });
    this.table.redraw();
  }

  /** @param {Tree} tree @param {Selection & TreeQuery} query */
  #receive(tree, query) {
    this.branches.forget();
    this.children.forget();
    this.#held = { root: linkNodes(tree).root, query };
    const { inverted, search } = query;
    this.table.setColumns([
      inverted
        ? cells.weightColumn("Self", { hint: "In the innermost function, when called this way" })
        : cells.weightColumn("Total", { hint: cells.TOTAL_HINT }),
      ...(inverted ? [] : [cells.weightColumn("Self", { hint: cells.SELF_HINT })]),
      ...(search ? [cells.weightColumn("Matched")] : []),
      { ...cells.FUNCTION_COLUMN, title: `Function, then ${inverted ? "callers" : "callees"}` },
      cells.PLACE_COLUMN,
    ]);
    this.#list();
  }

  /** Adds the nodes that are not held yet. @param {Tree} tree @param {Selection & TreeQuery} query */
  #graft(tree, { path = [] }) {
    if (!this.#held) return;
    const pairs = [
      { old: follow(this.#held.root, path), fresh: follow(linkNodes(tree).root, path) },
    ];
    for (const { old, fresh } of pairs) {
      const known = new Map(old.children.map((child) => [child.id, child]));
      for (const child of fresh.children) {
        const twin = known.get(child.id);
        if (twin) pairs.push({ old: twin, fresh: child });
        else old.children.push(Object.assign(child, { parent: old }));
      }
    }
    this.#list();
  }

  /** Flattens the open part into rows, and keeps the cursor on its call. */
  #list() {
    if (!this.#held) return;
    const { root, query } = this.#held;
    const before = this.#row;
    /** @param {CallNode} node */
    const weight = (node) => Math.abs(query.search ? node.matched : node.total);
    const rows = [];
    const opensFrom = query.inverted ? Infinity : weight(root) * OPEN_FROM_SHARE;
    const pending = [{ node: root, choice: this.#choices, isRest: false, opensFrom }];
    for (let next; (next = pending.pop());) {
      const { node, choice, isRest } = next;
      const opensFrom = choice.opensHeavy ? weight(node) * OPEN_FROM_SHARE : next.opensFrom;
      const isHeavy = node.children.length > 0 && weight(node) > opensFrom;
      const isOpen =
        !isRest && node.childCount > 0 && (node === root || (choice.isOpen ?? isHeavy));
      if (node !== root || isRest) rows.push({ node, choice, isOpen, isRest });
      if (!isOpen) continue;
      if (node.children.length < node.childCount) pending.push({ ...next, isRest: true });
      for (const child of [...node.children].reverse())
        pending.push({ node: child, choice: choiceBelow(choice, child.id), isRest, opensFrom });
    }
    this.#rows = rows;
    if (!before?.isRest)
      this.table.cursor = rows.findIndex(({ choice }) => choice === before?.choice);
    this.table.setCount(rows.length, cells.emptyMessage(this.app));
  }

  /** @param {Row[]} rows Those in sight. */
  #prepare(rows) {
    const levels = rows.map(({ node }) => node.level);
    const room = this.element.clientWidth * 0.3;
    const deepest = Math.max(1, ...levels);
    const base = deepest * INDENT > room ? Math.max(1, Math.min(...levels)) : 1;
    this.#indent = { base, step: clamp(room / (deepest - base), 4, INDENT) };

    const rest = rows.find(({ node, choice, isRest }) => isRest && (choice.isOpen || !node.parent));
    if (!rest || !this.#held) return;
    const { node } = rest;
    const limit = node.children.length * 2 + CHILDREN_AT_ONCE;
    this.children.want({ ...this.#held.query, path: pathTo(node), least: 0, levels: 1, limit });
  }

  #select() {
    const row = this.#row;
    this.app.select(row && !row.isRest ? row.node : null);
  }

  #selectParent() {
    const row = this.#row;
    const parent = row?.isRest ? row.node : row?.node.parent;
    if (parent?.parent) this.table.select(this.#rows.findIndex(({ node }) => node === parent));
  }

  /** @param {boolean} isOpen */
  #setOpen(isOpen) {
    if (this.#row) this.#row.choice.isOpen = isOpen;
    this.#list();
  }

  #openHeavy() {
    const row = this.#row;
    if (!row || !this.#held) return;
    row.choice.opensHeavy = true;
    this.branches.want({ ...this.#held.query, path: pathTo(row.node), ...AT_FIRST });
    this.#setOpen(true);
  }

  /** @param {number} at */
  #draw(at) {
    const row = this.#rows[at];
    if (!row || !this.#held) return null;
    const { node, isOpen, isRest } = row;
    const { root, query } = this.#held;
    const { bare } = this.app.amounts(query);
    /** @param {"total" | "self" | "matched"} field */
    const weight = (field) => {
      if (!isRest) return cells.weightCell(bare, node[field], root.total);
      if (field !== "total") return null;
      const own = query.inverted ? 0 : node.self;
      const rest = node.children.reduce((sum, child) => sum - child.total, node.total - own);
      // In an inverted tree, what is left also holds the stacks that end here.
      return query.inverted && node.parent ? null : cells.weightCell(bare, rest, root.total);
    };
    const level = node.level + Number(isRest);
    const canOpen = isRest || node.childCount > 0;
    const name = isRest
      ? element("span", "faint", `${formatCount(node.childCount - node.children.length)} more`)
      : cells.nameCell(this.app, node.info);
    const call = element("span", "call", element("span", canOpen ? "switch" : "leaf"), name);
    call.style.paddingLeft = `${(level - this.#indent.base) * this.#indent.step}px`;
    return {
      cells: [
        weight("total"),
        ...(query.inverted ? [] : [weight("self")]),
        ...(query.search ? [weight("matched")] : []),
        call,
        !isRest && cells.placeCell(node.info),
      ],
      properties: {
        className: query.search && node.matched === 0 ? "miss" : "",
        ariaLevel: String(level),
        ariaExpanded: canOpen ? String(isOpen) : null,
      },
    };
  }
}
