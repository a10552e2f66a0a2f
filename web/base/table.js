// A table of any length. Only the rows in sight exist as elements.
import { button, clamp, element, fill, onKeys } from "sonde/base/dom.js";

/** @import { Child } from "sonde/base/dom.js" */

const ROW_HEIGHT = 22;
// Browsers cannot make an element much taller. Beyond it, the scroll bar moves faster.
const TALLEST = 8e6;

/**
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {string} width As in grid-template-columns.
 * @property {string} [className] Of its cells.
 * @property {string} [hint]
 * @property {() => void} [sort]
 * @property {"ascending" | "descending" | false} [sorted]
 */

/**
 * @typedef {object} TableSource
 * @property {(row: number) => { cells: Child[], properties?: Partial<HTMLDivElement> } | null} row
 *   Null while it is on its way.
 * @property {(first: number, end: number) => void} [prepare] Told which rows will be drawn.
 * @property {(row: number) => void} [select]
 * @property {(row: number) => void} [activate] On Enter or a double click.
 * @property {(row: number, x: number, y: number) => void} [menu]
 */

let tableCount = 0;

export class Table {
  #id = `table-${++tableCount}`;
  #head = element("div", { className: "row head", role: "row" });
  #rows = element("div", { className: "rows", role: "rowgroup" });
  #content = element("div", "", this.#rows);
  #scroller = element("div", { className: "scroller", tabIndex: -1 }, this.#content);
  #empty = element("p", "empty");
  /** @type {TableColumn[]} */
  #columns = [];
  /** In pixels of the whole table, however tall. */
  #top = 0;
  #knownScrollTop = 0;
  #frame = 0;
  count = 0;
  cursor = -1;

  /** @param {string} label @param {TableSource} source */
  constructor(label, source) {
    this.source = source;
    const properties = { className: "table", role: "grid", ariaLabel: label, tabIndex: 0 };
    this.element = element("div", properties, this.#head, this.#scroller, this.#empty);
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
    this.#listenToScrolling();
    this.#listenToPointer();
    const page = () => Math.max(1, Math.floor(this.#scroller.clientHeight / ROW_HEIGHT) - 1);
    onKeys(this.element, {
      ArrowDown: () => this.select(this.cursor + 1),
      ArrowUp: () => this.select(this.cursor - 1),
      PageDown: () => this.select(this.cursor + page()),
      PageUp: () => this.select(this.cursor - page()),
      Home: () => this.select(0),
      End: () => this.select(this.count - 1),
      Enter: ({ target }) =>
        target === this.element && this.cursor >= 0 && source.activate?.(this.cursor),
    });
  }

  get #stretch() {
    const sight = this.#scroller.clientHeight;
    return Math.max(1, (this.count * ROW_HEIGHT - sight) / (TALLEST - sight));
  }

  #listenToScrolling() {
    const scroller = this.#scroller;
    scroller.onscroll = () => {
      if (scroller.scrollTop === this.#knownScrollTop) return;
      this.#top = scroller.scrollTop * this.#stretch;
      this.#knownScrollTop = scroller.scrollTop;
      this.#draw();
    };
    scroller.onwheel = (event) => {
      if (this.#stretch === 1 || event.ctrlKey) return;
      event.preventDefault();
      this.#top += event.deltaY;
      this.redraw();
    };
  }

  #listenToPointer() {
    /** @param {MouseEvent} event */
    const rowAt = (event) => {
      const y = event.clientY - this.#rows.getBoundingClientRect().top + this.#top;
      const row = Math.floor(y / ROW_HEIGHT);
      return row < this.count ? row : -1;
    };
    // Rows are replaced between press and release, so no click event would come.
    this.#content.onmousedown = (event) => {
      event.preventDefault();
      this.element.focus();
      const row = rowAt(event);
      if (row < 0) return;
      this.select(row);
      const isOnSwitch = event.target instanceof Element && event.target.matches(".switch");
      if (event.button === 0 && (isOnSwitch || event.detail === 2)) this.source.activate?.(row);
    };
    this.element.oncontextmenu = (event) => {
      if (!this.source.menu || this.cursor < 0) return;
      event.preventDefault();
      this.source.menu(this.cursor, event.clientX, event.clientY);
    };
  }

  /** @param {TableColumn[]} columns */
  setColumns(columns) {
    if (JSON.stringify(columns) === JSON.stringify(this.#columns)) return;
    this.#columns = columns;
    this.element.style.setProperty("--columns", columns.map(({ width }) => width).join(" "));
    const cells = columns.map(({ title, className = "", hint = "", sort, sorted }) => {
      const properties = { className, title: hint, role: "columnheader", ariaSort: sorted || null };
      return element("div", properties, sort ? button(title, sort) : title);
    });
    fill(this.#head, ...cells);
  }

  /** @param {number} count @param {string} [ifEmpty] */
  setCount(count, ifEmpty = "") {
    this.count = count;
    if (this.cursor >= count) this.cursor = -1;
    this.element.ariaRowCount = String(count + 1);
    this.#empty.textContent = count === 0 ? ifEmpty : "";
    this.redraw();
  }

  /** @param {number} row */
  select(row) {
    if (this.count === 0) return;
    this.cursor = clamp(row, 0, this.count - 1);
    const top = this.cursor * ROW_HEIGHT;
    this.#top = clamp(this.#top, top + ROW_HEIGHT - this.#scroller.clientHeight, top);
    this.source.select?.(this.cursor);
    this.redraw();
  }

  /** Scrolls so that a row is a third of the way down. @param {number} row */
  scrollTo(row) {
    this.#top = (row - Math.floor(this.#scroller.clientHeight / 3 / ROW_HEIGHT)) * ROW_HEIGHT;
    this.redraw();
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const scroller = this.#scroller;
    const sight = scroller.clientHeight;
    if (sight === 0) return;
    this.#content.style.height = `${Math.min(this.count * ROW_HEIGHT, TALLEST)}px`;
    this.#top = clamp(this.#top, 0, this.count * ROW_HEIGHT - sight);
    const first = Math.floor(this.#top / ROW_HEIGHT);
    const end = Math.min(this.count, Math.ceil((this.#top + sight) / ROW_HEIGHT));
    this.source.prepare?.(first, end);
    const rows = Array.from({ length: end - first }, (_, step) => this.#makeRow(first + step));
    if (rows[0]) rows[0].style.marginTop = `${Math.round(first * ROW_HEIGHT - this.#top)}px`;
    this.#rows.style.height = `${Math.min(sight, this.count * ROW_HEIGHT)}px`;
    fill(this.#rows, ...rows);
    this.element.setAttribute("aria-activedescendant", `${this.#id}-${this.cursor}`);
    const scrollTop = this.#top / this.#stretch;
    if (Math.abs(this.#knownScrollTop - scrollTop) >= 1 || scroller.scrollTop === 0) {
      scroller.scrollTop = scrollTop;
      this.#knownScrollTop = scroller.scrollTop;
    }
  }

  /** @param {number} row */
  #makeRow(row) {
    const { cells = [], properties = {} } = this.source.row(row) ?? {};
    const made = element(
      "div",
      { ...properties, id: `${this.#id}-${row}`, role: "row", ariaRowIndex: String(row + 2) },
      ...cells.map((cell, at) =>
        element("div", { className: this.#columns[at]?.className ?? "", role: "gridcell" }, cell),
      ),
    );
    made.classList.add("row");
    made.ariaSelected = String(row === this.cursor);
    return made;
  }
}
