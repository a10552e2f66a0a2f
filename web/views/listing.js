// Lines or instructions with their weights, under a choice of file or copy.
import { element, fill, onKeys } from "sonde/base/dom.js";
import { Table } from "sonde/base/table.js";
import { SELF_HINT, weightCell, weightColumn } from "sonde/views/cells.js";

/** @import { Child } from "sonde/base/dom.js" */

/**
 * @typedef {object} Entry
 * @property {number} self
 * @property {number} total
 * @property {string} file
 * @property {number} line
 * @property {string[]} texts
 */

/** @typedef {{ title: string, entries: Entry[], notes: Child[] }} Part */

export class Listing {
  /** @type {Part[]} */
  #parts = [];
  #choice = element("select");
  #title = element("span", "name");
  #notes = element("div", "note");
  /** @type {Entry | undefined} */
  #related;
  #whole = 0;
  /** @type {(weight: number) => string} */
  #format = String;

  /**
   * @param {string} label
   * @param {import("sonde/base/table.js").TableColumn[]} columns Of the texts.
   * @param {(entry: Entry) => void} onSelect
   */
  constructor(label, columns, onSelect) {
    this.table = new Table(label, {
      row: (at) => this.#draw(at),
      select: (at) => {
        const entry = this.#entries[at];
        this.#related = undefined;
        if (entry) onSelect(entry);
      },
    });
    const width = "9.5em";
    this.table.setColumns([
      weightColumn("Total", { width, hint: "With what is called there, of the function's total" }),
      weightColumn("Self", { width, hint: `${SELF_HINT}, of the function's total` }),
      ...columns,
    ]);
    this.#choice.ariaLabel = label;
    this.#choice.onchange = () => this.#showPart();
    onKeys(this.table.element, { n: () => this.#selectNextHottest() });
    const heading = element("div", "heading", element("b", "", label), this.#choice, this.#title);
    this.element = element("section", "column", heading, this.#notes, this.table.element);
  }

  get #entries() {
    return this.#parts[this.#choice.selectedIndex]?.entries ?? [];
  }

  /** Positions of the entries that have samples, the heaviest first. */
  get #hottest() {
    return this.#entries
      .map(({ total }, at) => ({ weight: Math.abs(total), at }))
      .filter(({ weight }) => weight > 0)
      .sort((a, b) => b.weight - a.weight)
      .map(({ at }) => at);
  }

  /** @param {Part[]} parts @param {(weight: number) => string} format @param {number} whole */
  show(parts, format, whole) {
    const chosen = this.#choice.value;
    this.#parts = parts;
    this.#format = format;
    this.#whole = whole;
    this.#related = undefined;
    fill(
      this.#choice,
      ...parts.map(({ title }) => new Option(title, title, false, title === chosen)),
    );
    this.#choice.hidden = parts.length < 2;
    this.#title.textContent = this.#title.title = parts.length === 1 ? (parts[0]?.title ?? "") : "";
    this.element.hidden = parts.length === 0;
    this.#showPart();
  }

  #showPart() {
    fill(this.#notes, ...(this.#parts[this.#choice.selectedIndex]?.notes ?? []));
    this.table.cursor = -1;
    this.table.setCount(this.#entries.length);
    this.table.scrollTo(this.#hottest[0] ?? 0);
  }

  #selectNextHottest() {
    const order = this.#hottest;
    const next = order[(order.indexOf(this.table.cursor) + 1) % order.length];
    if (next === undefined) return;
    this.table.scrollTo(next);
    this.table.select(next);
  }

  /** Marks the entries of a source line, and brings the hottest into sight. @param {Entry} entry */
  relate(entry) {
    this.#related = entry;
    this.table.cursor = -1;
    const candidates = [...this.#hottest, ...this.#entries.keys()];
    const at = candidates.find((at) => this.#isRelated(this.#entries[at]));
    if (at !== undefined) this.table.scrollTo(at);
    this.table.redraw();
  }

  /** @param {Entry | undefined} entry */
  #isRelated(entry) {
    return entry?.line && entry.line === this.#related?.line && entry.file === this.#related.file;
  }

  /** @param {number} at */
  #draw(at) {
    const entry = this.#entries[at];
    if (!entry) return null;
    const weights = [entry.total, entry.self].map((weight) =>
      weightCell(this.#format, weight, this.#whole),
    );
    const classes = [entry.total === 0 ? "cold" : "", this.#isRelated(entry) ? "related" : ""];
    const properties = { className: classes.join(" "), title: entry.texts.join("  ") };
    return { cells: [...weights, ...entry.texts], properties };
  }
}
