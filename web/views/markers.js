// The table of markers.
import { element } from "sonde/base/dom.js";
import { counted, formatDuration, formatMoment } from "sonde/base/format.js";
import { Table } from "sonde/base/table.js";
import { selectSpan } from "sonde/timeline/range.js";
import { Details } from "sonde/views/details.js";
import { Pages } from "sonde/views/pages.js";

export class MarkersView {
  #details = new Details();
  #count = element("div", "heading faint");

  /** @param {import("sonde/app.js").App} app */
  constructor(app) {
    this.app = app;
    this.pages = new Pages(app, "markers", ({ count }) => {
      this.table.setCount(count, "No markers pass the filters and the search.");
      this.#count.textContent = `${counted(count, "marker")}. Double-click a span to select its time.`;
      this.#select();
    });
    /** @type {Table} */
    this.table = new Table("Markers", {
      row: (at) => {
        const facts = this.#facts(at);
        return facts && { cells: facts.map(([, value]) => value) };
      },
      prepare: (first, end) => this.pages.prepare(first, end),
      select: () => this.#select(),
      activate: (at) => {
        const marker = this.pages.at(at);
        if (marker?.end) selectSpan(app, marker.start, marker.end);
      },
    });
    const split = element("div", "split", this.table.element, this.#details.element);
    this.element = element("div", "column", this.#count, split);
  }

  focus() {
    this.table.element.focus();
  }

  show() {
    const { app } = this;
    const sort = app.state.sort === "duration" ? "duration" : "start";
    const number = { width: "8.5em", className: "number" };
    this.table.setColumns([
      {
        ...number,
        title: "Start",
        sort: () => app.update({ sort: "" }),
        sorted: sort === "start" && "ascending",
      },
      {
        ...number,
        title: "Duration",
        sort: () => app.update({ sort: "duration" }),
        sorted: sort === "duration" && "descending",
      },
      { title: "Name", width: "minmax(8em, 2fr)" },
      { title: "Category", width: "minmax(0, 1fr)", className: "faint" },
      { title: "Thread", width: "minmax(0, 1.5fr)", className: "faint" },
      { title: "Fields", width: "minmax(0, 3fr)", className: "faint" },
    ]);
    this.pages.setSubject({ ...app.selection, sort }, this.table);
    this.table.redraw();
  }

  /** @param {number} at @returns {[string, string][] | null} */
  #facts(at) {
    const marker = this.pages.at(at);
    if (!marker) return null;
    const { start, end, name, category, thread, fields } = marker;
    return [
      ["Start", formatMoment(start, 1000, this.app.profile.duration)],
      ["Duration", end === null ? "" : formatDuration(end - start)],
      ["Name", name],
      ["Category", category],
      ["Thread", this.app.threadTitle(thread)],
      ["Fields", fields],
    ];
  }

  #select() {
    const { cursor } = this.table;
    if (cursor < 0 || this.pages.at(cursor))
      this.#details.show(this.#facts(cursor), this.pages.at(cursor)?.stack);
  }
}
