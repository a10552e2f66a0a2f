// The hot functions, beside the callers and callees of the selected one.
import { element } from "sonde/base/dom.js";
import { formatShare } from "sonde/base/format.js";
import { Table } from "sonde/base/table.js";
import { showMenu } from "sonde/parts/actions.js";
import * as cells from "sonde/views/cells.js";
import { infoOf } from "sonde/views/nodes.js";
import { Pages } from "sonde/views/pages.js";

/** @import { App } from "sonde/app.js" */
/** @import { Neighbours, Selection } from "sonde/queries.js" */

const SORTS = /** @type {const} */ (["self", "total", "name"]);

class NeighbourTable {
  /** @type {{ answer: Neighbours, query: Selection } | null} */
  #held = null;

  /** @param {App} app @param {"callers" | "callees"} side @param {string} title */
  constructor(app, side, title) {
    this.side = side;
    /** @param {number} at */
    const find = (at) => {
      const row = this.#held?.answer[side][at];
      if (!row || !this.#held) return null;
      const { answer, query } = this.#held;
      const weight = cells.weightCell(app.amounts(query).bare, row.total, answer.weight.total);
      return { id: row.function, info: infoOf(answer, row.function), weight };
    };
    this.table = new Table(title, {
      row: (at) => {
        const found = find(at);
        return found && { cells: [found.weight, cells.nameCell(app, found.info)] };
      },
      activate: (at) => app.update({ function: find(at)?.id ?? null }),
      menu: (at, x, y) => {
        const found = find(at);
        if (found) showMenu(app, found, x, y);
      },
    });
    this.table.setColumns([
      cells.weightColumn("Share", { hint: "Of the selected function's total" }),
      { ...cells.FUNCTION_COLUMN, title },
    ]);
  }

  /** @param {Neighbours} answer @param {Selection} query */
  receive(answer, query) {
    this.#held = { answer, query };
    this.table.cursor = -1;
    this.table.scrollTo(0);
    this.table.setCount(answer[this.side].length, `No ${this.side}.`);
  }
}

export class FunctionsView {
  #title = element("b", "name");
  #figures = element("span", "faint");
  /** Set while the cursor is on a row that has not come yet. */
  #isSelectionDue = false;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.pages = new Pages(app, "functions", ({ count }, { search }) => {
      this.table.setCount(count, search ? "No function matches." : cells.emptyMessage(app));
      if (this.#isSelectionDue) this.#select(this.table.cursor);
      if (this.element.isConnected) this.#followSelection();
    });
    /** @type {Table} */
    this.table = new Table("Functions", {
      row: (at) => this.#draw(at),
      prepare: (first, end) => this.pages.prepare(first, end),
      select: (at) => this.#select(at),
      activate: () => app.update({ view: "source" }),
      menu: (_, x, y) => app.selected && showMenu(app, app.selected, x, y),
    });
    this.sides = [
      new NeighbourTable(app, "callers", "Callers"),
      new NeighbourTable(app, "callees", "Callees"),
    ];
    this.neighbours = app.channel("neighbours", (answer, query) => {
      const [self, total] = [answer.weight.self, answer.weight.total].map((weight) =>
        formatShare(weight, answer.total),
      );
      this.#title.textContent = infoOf(answer, query.function).name;
      this.#figures.textContent = `Total ${total} · Self ${self}`;
      for (const side of this.sides) side.receive(answer, query);
    });
    const heading = element("div", "heading", this.#title, this.#figures);
    this.aside = element(
      "aside",
      "column",
      heading,
      ...this.sides.map(({ table }) => table.element),
    );
    this.element = element("div", "split", this.table.element, this.aside);
  }

  focus() {
    this.table.element.focus();
  }

  show() {
    const { app } = this;
    const sort = SORTS.find((name) => name === app.state.sort) ?? "self";
    /** @param {typeof sort} name @returns {Partial<import("sonde/base/table.js").TableColumn>} */
    const sorting = (name) => ({
      sort: () => app.update({ sort: name }),
      sorted: name === sort && (name === "name" ? "ascending" : "descending"),
    });
    this.table.setColumns([
      cells.weightColumn("Self", { hint: cells.SELF_HINT, ...sorting("self") }),
      cells.weightColumn("Total", { hint: cells.TOTAL_HINT, ...sorting("total") }),
      { ...cells.FUNCTION_COLUMN, ...sorting("name") },
      { ...cells.PLACE_COLUMN, width: "minmax(0, 2fr)" },
    ]);
    this.pages.setSubject({ ...app.selection, sort }, this.table);
    this.#followSelection();
    for (const { table } of [this, ...this.sides]) table.redraw();
  }

  /** Without a selected function, the first one's neighbours are shown. */
  #followSelection() {
    const { app, table } = this;
    const { answer, query } = this.pages.held ?? {};
    const id = app.state.function ?? answer?.rows[0]?.function;
    this.aside.hidden = id === undefined && answer !== undefined;
    if (id !== undefined) this.neighbours.want({ ...app.selection, function: id });
    if (this.#isSelectionDue || !answer) return;
    const at = answer.rows.findIndex((row) => row.function === id);
    if (at >= 0 || this.pages.at(table.cursor))
      table.cursor = at < 0 ? -1 : at + (query?.offset ?? 0);
  }

  /** @param {number} at */
  #select(at) {
    const id = this.pages.at(at)?.function;
    this.#isSelectionDue = !id && at >= 0;
    if (id && this.pages.held) this.app.select({ id, info: infoOf(this.pages.held.answer, id) });
  }

  /** @param {number} at */
  #draw(at) {
    const row = this.pages.at(at);
    if (!row || !this.pages.held) return null;
    const { answer, query } = this.pages.held;
    const { bare } = this.app.amounts(query);
    const info = infoOf(answer, row.function);
    return {
      cells: [
        cells.weightCell(bare, row.self, answer.total),
        cells.weightCell(bare, row.total, answer.total),
        cells.nameCell(this.app, { ...info, matches: false }),
        cells.placeCell(info),
      ],
    };
  }
}
