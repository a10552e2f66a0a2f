// The timeline: a row for each process, thread and counter. It chooses threads and a range.
import {
  button,
  byId,
  clamp,
  element,
  fill,
  followDrag,
  onKeys,
  setText,
  swatch,
} from "sonde/base/dom.js";
import { formatShare } from "sonde/base/format.js";
import { Surface } from "sonde/base/surface.js";
import { theme } from "sonde/base/theme.js";
import { afterWheel, drawAxis } from "sonde/base/time.js";
import { hideTooltip, showTooltip } from "sonde/base/tooltip.js";
import { Graphs } from "sonde/timeline/graphs.js";
import { rangeKeys, RangeVeil, selectSpan } from "sonde/timeline/range.js";
import { arrangeRows, GRAPH_HEIGHT, neededHeight, rowAt } from "sonde/timeline/rows.js";

/** @import { App } from "sonde/app.js" */
/** @import { Row } from "sonde/timeline/rows.js" */

const LABEL_WIDTH = 250;
// Rows are asked for in blocks, so that a little scrolling asks nothing.
const BLOCK = 8;

export class Timeline {
  /** @type {Row[]} */
  #rows = [];
  #arrangedFor = "";
  #drawnFor = "";
  #byStart = false;
  /** @type {Set<number>} */
  #folded = new Set();
  /** @type {Set<number> | null} */
  #chosen = null;
  #cursorKey = "";
  #whole = 0;
  #labels = element("div", "labels");
  #legend = element("div", "legend");

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.veil = new RangeVeil(app);
    this.surface = new Surface(
      () => this.#draw(),
      () => this.#ask(),
    );
    /** @type {Surface} */
    this.axis = new Surface(() => drawAxis(this.axis, this.veil.span, LABEL_WIDTH));
    this.graphs = new Graphs(app, this.surface);
    this.zoomButton = button("", () => this.switchZoom(), { className: "link", title: "Key z" });
    this.orderButton = button("", () => this.#switchOrder(), { className: "plain" });
    this.orderButton.hidden = app.profile.threads.length < 2;
    this.axis.element.classList.add("axis");
    this.axis.overlay.append(element("div", "corner", this.orderButton, this.zoomButton));
    this.surface.overlay.append(this.#labels, this.veil.element);
    const scroller = this.surface.element;
    Object.assign(scroller, { tabIndex: 0, role: "listbox", ariaLabel: "Threads" });
    scroller.ariaMultiSelectable = "true";
    scroller.style.setProperty("--needed", `${neededHeight(app.profile)}px`);
    const grip = element("div", { className: "grip", title: "Drag to resize" }, this.#legend);
    grip.onpointerdown = (press) => {
      const height = scroller.clientHeight - press.clientY;
      const move = (/** @type {PointerEvent} */ { clientY }) =>
        (scroller.style.maxHeight = `${clamp(height + clientY, GRAPH_HEIGHT, innerHeight * 0.7)}px`);
      followDrag(press, { move });
    };
    const section = byId("timeline");
    section.style.setProperty("--label-width", `${LABEL_WIDTH}px`);
    section.hidden = false;
    fill(section, this.axis.element, scroller, grip);
    this.#listenToPointer();
    this.#listenToKeys();
    app.watch(() => this.#show());
  }

  focus() {
    this.surface.element.focus();
  }

  get #canZoomIn() {
    return this.veil.hasRange && String(this.app.range) !== String(this.veil.span);
  }

  switchZoom() {
    this.app.update({ zoom: this.#canZoomIn ? this.app.range : null });
  }

  #switchOrder() {
    this.#byStart = !this.#byStart;
    this.#show();
  }

  #listenToPointer() {
    const { app, surface, veil } = this;
    this.axis.canvas.onpointerdown = (press) => veil.drag(press);
    surface.overlay.onpointerdown = (press) => {
      const { row, mark, isOnLabel } = this.#under(press);
      const isOnSwitch = press.target instanceof Element && press.target.matches(".switch");
      const click = () => {
        if (mark && mark.end > mark.start) selectSpan(app, mark.start, mark.end);
        else if (row && isOnSwitch) this.#fold(row, !this.#folded.has(row.id));
        else if (row) this.#choose(row, press.ctrlKey || press.metaKey, press.shiftKey);
      };
      if (isOnLabel) followDrag(press, { move: () => {}, click });
      else veil.drag(press, click);
    };
    surface.overlay.onpointermove = (event) => {
      const { row, mark, isOnLabel, time } = this.#under(event);
      surface.canvas.style.cursor = veil.oppositeEdge(event) === undefined ? "" : "ew-resize";
      if (!row || isOnLabel || event.buttons) return hideTooltip();
      showTooltip(event, mark ? this.graphs.describeMark(mark) : this.graphs.describe(row, time));
    };
    surface.overlay.onpointerleave = hideTooltip;
    byId("timeline").onwheel = (event) => {
      const { duration } = app.profile;
      const x = surface.pointOf(event).x - LABEL_WIDTH;
      const span = afterWheel(event, veil.span, {
        x,
        width: surface.width - LABEL_WIDTH,
        duration,
      });
      if (!span) return;
      event.preventDefault();
      app.update({ zoom: span[1] - span[0] < duration ? span : null }, "zoom");
    };
  }

  #listenToKeys() {
    const { app } = this;
    const cursor = () => this.#rows.findIndex(({ key }) => key === this.#cursorKey);
    /** @param {(row: Row) => void} act */
    const onRow = (act) => () => {
      const row = this.#rows[cursor()];
      if (row) act(row);
    };
    /** @param {number} at */
    const moveTo = (at) => {
      const row = this.#rows[clamp(at, 0, this.#rows.length - 1)];
      if (!row) return;
      this.#cursorKey = row.key;
      this.surface.reveal(row.top, row.top + row.height);
      this.surface.redraw();
    };
    onKeys(this.surface.element, {
      ...rangeKeys(app),
      ArrowDown: () => moveTo(cursor() + 1),
      ArrowUp: () => moveTo(cursor() - 1),
      Home: () => moveTo(0),
      End: () => moveTo(Infinity),
      ArrowLeft: onRow((row) => this.#fold(row, true)),
      ArrowRight: onRow((row) => this.#fold(row, false)),
      Enter: onRow((row) => this.#choose(row, false, false)),
      " ": onRow((row) => this.#choose(row, true, false)),
      Escape: () =>
        app.update(
          this.veil.hasRange ? { from: null, until: null, zoom: null } : { threads: null },
        ),
    });
  }

  /** @param {MouseEvent} event */
  #under(event) {
    const { x, y } = this.surface.pointOf(event);
    const row = this.#rows[rowAt(this.#rows, y)];
    const time = this.veil.timeAt(event);
    const [from, until] = this.veil.span;
    const isOnLabel = x < LABEL_WIDTH;
    const slack = (3 * (until - from)) / (this.surface.width - LABEL_WIDTH);
    const mark = row && !isOnLabel ? this.graphs.markAt(row, y - row.top, time, slack) : undefined;
    return { row, mark, time, isOnLabel };
  }

  /** @param {Row} row @param {boolean} isFolded */
  #fold(row, isFolded) {
    if (row.kind !== "process") return;
    if (isFolded) this.#folded.add(row.id);
    else this.#folded.delete(row.id);
    this.#show();
  }

  /** @param {Row} row */
  #isChosen({ threads }) {
    return threads.length > 0 && threads.every((id) => this.#chosen?.has(id));
  }

  /** @param {Row} row @param {boolean} adds @param {boolean} extendsFromCursor */
  #choose(row, adds, extendsFromCursor) {
    if (row.kind === "counter") return;
    const [at, anchor] = [row.key, this.#cursorKey].map((wanted) =>
      this.#rows.findIndex(({ key }) => key === wanted),
    );
    const ends = [at ?? 0, extendsFromCursor && anchor !== -1 ? (anchor ?? 0) : (at ?? 0)];
    const rows = this.#rows.slice(Math.min(...ends), Math.max(...ends) + 1);
    const threads = new Set(adds ? this.#chosen : []);
    const isUndone =
      rows.length === 1 &&
      this.#isChosen(row) &&
      (adds || this.#chosen?.size === row.threads.length);
    for (const id of rows.flatMap((one) => one.threads)) threads[isUndone ? "delete" : "add"](id);
    if (!extendsFromCursor) this.#cursorKey = row.key;
    const isAll = threads.size === 0 || threads.size === this.app.threads.size;
    this.app.update({ threads: isAll ? null : [...threads].sort((a, b) => a - b) });
  }

  #show() {
    const { app, surface } = this;
    const { threads } = app.state;
    const only = threads ?? [...app.threads.keys()];
    const opened = only.length === 1 ? only[0] : undefined;
    const arrangement = {
      metric: app.metric,
      byStart: this.#byStart,
      folded: this.#folded,
      opened,
    };
    const key = JSON.stringify([arrangement, [...this.#folded]]);
    if (key !== this.#arrangedFor) {
      const { rows, height } = arrangeRows(app.profile, arrangement);
      this.#arrangedFor = key;
      this.#rows = rows;
      this.#whole = rows.find(({ kind }) => kind !== "counter")?.total ?? 0;
      surface.setContentHeight(height);
    }
    this.#chosen = threads && new Set(threads);
    setText(this.orderButton, this.#byStart ? "Earliest first" : "Heaviest first");
    setText(this.zoomButton, this.#canZoomIn ? "Zoom to range" : "Zoom out");
    this.zoomButton.hidden = !this.#canZoomIn && !app.state.zoom;
    this.veil.show();
    this.#ask();
    const drawnFor = JSON.stringify([key, threads, this.veil.span]);
    if (drawnFor === this.#drawnFor) return;
    this.#drawnFor = drawnFor;
    surface.redraw();
    this.axis.redraw();
  }

  get #inSight() {
    const { top, height } = this.surface;
    return { first: rowAt(this.#rows, top), end: rowAt(this.#rows, top + height - 1) + 1 };
  }

  #ask() {
    const { first, end } = this.#inSight;
    const rows = this.#rows.slice(first - (first % BLOCK), BLOCK * Math.ceil(end / BLOCK));
    const width = this.surface.width - LABEL_WIDTH;
    if (width > 0) this.graphs.ask(rows, this.veil.span, width);
  }

  #draw() {
    const { surface, app } = this;
    const { context } = surface;
    const { first, end } = this.#inSight;
    const rows = this.#rows.slice(first, end);
    const [from, until] = this.veil.span;
    const scale = (surface.width - LABEL_WIDTH) / (until - from);
    const xOf = (/** @type {number} */ time) => LABEL_WIDTH + (time - from) * scale;
    for (const row of rows) {
      const y = row.top - surface.top;
      const thread = row.kind === "thread" && app.threads.get(row.id);
      context.fillStyle = theme.line;
      context.globalAlpha = 0.3;
      if (thread) {
        const left = Math.max(xOf(thread.start), 0);
        const width = Math.min(xOf(thread.end), surface.width) - left;
        if (width > 0) surface.fillRect(left, y + 3, width, GRAPH_HEIGHT - 4);
      }
      context.globalAlpha = 1;
      surface.fillRect(0, y + row.height - 1, surface.width, 1);
      const isLeftOut = this.#chosen && row.kind !== "counter" && !this.#isChosen(row);
      context.globalAlpha = isLeftOut ? 0.35 : 1;
      this.graphs.draw(row, { y, left: LABEL_WIDTH, xOf });
    }
    context.globalAlpha = 1;
    context.clearRect(0, 0, LABEL_WIDTH, surface.height);
    this.veil.element.style.height = `${surface.height}px`;
    fill(this.#labels, ...rows.map((row) => this.#label(row)));
    surface.element.setAttribute("aria-activedescendant", this.#cursorKey);
    const entries = this.graphs.categories.map((category) =>
      element(
        "span",
        "",
        swatch(app.palette.ofCategory(category)),
        app.profile.categories[category],
      ),
    );
    fill(this.#legend, ...entries);
  }

  /** @param {Row} row */
  #label(row) {
    const { kind, key, title } = row;
    const owner = kind === "thread" ? this.app.threads.get(row.id)?.process : undefined;
    const process = this.app.profile.processes.find(({ id }) => id === owner)?.title;
    const figure =
      kind === "counter" ? this.graphs.counterPeak(row) : formatShare(row.total, this.#whole);
    const label = element(
      "div",
      {
        id: key,
        title: process ? `${title} in ${process}` : title,
        role: "option",
        className: `label ${kind}`,
      },
      element("span", kind === "process" ? "switch" : "leaf"),
      element("span", "name", title),
      element("span", "faint number", figure),
    );
    label.classList.toggle("nested", row.isNested);
    label.classList.toggle("cursor", key === this.#cursorKey);
    label.ariaSelected = String(this.#isChosen(row));
    if (kind === "process") label.ariaExpanded = String(!this.#folded.has(row.id));
    Object.assign(label.style, {
      top: `${row.top - this.surface.top}px`,
      height: `${row.height}px`,
    });
    return label;
  }
}
