// The table of samples, one by one or in groups.
import { button, element } from "sonde/base/dom.js";
import { counted, formatCount, formatMoment } from "sonde/base/format.js";
import { Table } from "sonde/base/table.js";
import { emptyMessage, weightCell, weightColumn } from "sonde/views/cells.js";
import { Details } from "sonde/views/details.js";
import { Pages } from "sonde/views/pages.js";

/** @import { App } from "sonde/app.js" */
/** @import { TableColumn } from "sonde/base/table.js" */
/** @import { Column, Samples, Selection } from "sonde/queries.js" */

/** @type {Record<Column, TableColumn>} */
const COLUMNS = {
  process: { title: "Process", width: "minmax(0, 1.3fr)" },
  thread: { title: "Thread", width: "minmax(0, 1.3fr)" },
  cpu: { title: "CPU", width: "4em", className: "number" },
  cpu_mode: { title: "CPU mode", width: "7em" },
  unwind_error: { title: "Why cut", width: "minmax(0, 1fr)" },
  labels: { title: "Labels", width: "minmax(0, 1.5fr)" },
  module: { title: "Module", width: "minmax(0, 1.2fr)" },
  function: { title: "Function", width: "minmax(0, 2fr)" },
  stack: { title: "Stack, innermost first", width: "minmax(0, 4fr)" },
};
const NAMES = /** @type {Column[]} */ (Object.keys(COLUMNS));

export class SamplesView {
  #details = new Details();
  #count = element("span", "faint end");
  /** Those with something to show. @type {Column[]} */
  #columns = [];
  #hasTimes = false;
  #hasCounts = false;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.pages = new Pages(app, "samples", (answer, query) => this.#receive(answer, query));
    this.table = new Table("Samples", {
      row: (at) => this.#draw(at),
      prepare: (first, end) => this.pages.prepare(first, end),
      select: () => this.#select(),
    });
    this.switches = NAMES.map((name) => {
      const flip = () => {
        const others = this.#groupBy.filter((other) => other !== name);
        const groupBy = this.#groupBy.includes(name) ? others : [...others, name];
        app.update({ groupBy: groupBy.join(",") });
      };
      return { name, element: button(name === "stack" ? "Stack" : COLUMNS[name].title, flip) };
    });
    const buttons = this.switches.map((made) => made.element);
    const heading = element("div", "heading tools", "Group by", ...buttons, this.#count);
    const split = element("div", "split", this.table.element, this.#details.element);
    this.element = element("div", "column", heading, split);
  }

  get #groupBy() {
    const names = new Set(this.app.state.groupBy.split(","));
    return [...names].flatMap((name) => NAMES.filter((known) => known === name));
  }

  focus() {
    this.table.element.focus();
  }

  show() {
    const groupBy = this.#groupBy;
    for (const { name, element } of this.switches)
      element.ariaPressed = String(groupBy.includes(name));
    const subject = { ...this.app.selection, ...(groupBy.length > 0 && { groupBy }) };
    this.pages.setSubject(subject, this.table);
    this.table.redraw();
  }

  /** @param {Samples} answer @param {Selection & { groupBy?: Column[] }} query */
  #receive({ columns, rows, count }, query) {
    const { app } = this;
    const isGrouped = Boolean(query.groupBy);
    const { name } = app.amounts(query);
    this.#columns = columns.filter((_, at) => isGrouped || rows.some(({ cells }) => cells[at]));
    this.#hasTimes = !isGrouped && app.profile.duration > 0;
    this.#hasCounts = isGrouped && name !== "samples";
    const number = { width: "8.5em", className: "number" };
    const weightTitle = name.charAt(0).toUpperCase() + name.slice(1);
    this.table.setColumns([
      ...(this.#hasTimes ? [{ ...number, title: "Time" }] : []),
      isGrouped ? weightColumn(weightTitle) : { ...number, title: weightTitle, width: "6.5em" },
      ...(this.#hasCounts ? [{ ...number, title: "Samples" }] : []),
      ...this.#columns.map((column) => {
        const isShort = isGrouped && column !== "stack" && COLUMNS[column].width.includes("fr");
        return isShort ? { ...COLUMNS[column], width: "minmax(0, 26em)" } : COLUMNS[column];
      }),
    ]);
    this.table.setCount(count, query.search ? "No sample matches." : emptyMessage(app));
    this.#count.textContent = counted(count, isGrouped ? "group" : "row");
    this.#select();
  }

  /** @param {number} at @param {Column} column */
  #cell(at, column) {
    return this.pages.at(at)?.cells[this.pages.held?.answer.columns.indexOf(column) ?? 0] ?? "";
  }

  #select() {
    const { cursor } = this.table;
    if (cursor < 0) return this.#details.show(null);
    if (!this.pages.at(cursor)) return;
    const others = this.#columns.filter((column) => column !== "stack");
    this.#details.show(
      others.map((column) => [COLUMNS[column].title, this.#cell(cursor, column)]),
      this.#cell(cursor, "stack").split(";").filter(Boolean),
    );
  }

  /** @param {number} at */
  #draw(at) {
    const row = this.pages.at(at);
    if (!row || !this.pages.held) return null;
    const { answer, query } = this.pages.held;
    const { bare } = this.app.amounts(query);
    const time = row.time === null ? "" : formatMoment(row.time, 1000, this.app.profile.duration);
    const texts = this.#columns.map((column) => {
      const text = this.#cell(at, column);
      if (column === "stack") return text.split(";").reverse().slice(0, 12).join(" ← ");
      return text || (query.groupBy && element("span", "faint", "none"));
    });
    return {
      cells: [
        ...(this.#hasTimes ? [time] : []),
        query.groupBy ? weightCell(bare, row.weight, answer.total) : bare(row.weight),
        ...(this.#hasCounts ? [formatCount(row.samples)] : []),
        ...texts,
      ],
    };
  }
}
