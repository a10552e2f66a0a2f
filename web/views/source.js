// The source and instructions of the selected function, or else of the hottest.
import { button, element } from "sonde/base/dom.js";
import { baseName } from "sonde/base/format.js";
import { emptyMessage } from "sonde/views/cells.js";
import { Listing } from "sonde/views/listing.js";
import { infoOf } from "sonde/views/nodes.js";

/** @import { App } from "sonde/app.js" */
/** @import { Annotation, Code, Selection, SourceFile } from "sonde/queries.js" */
/** @import { Part } from "sonde/views/listing.js" */

const NO_LINES = "The profile has no source lines for this function.";
const WHOLE_PROFILE = "These figures are of the whole profile, whatever the filters and metric.";

/** @param {Code} code @returns {Part} */
function codePart({ module, symbol, problem, instructions }) {
  const entries = instructions.map((instruction) => {
    const { address, text, line, inlined } = instruction;
    const place = [line, inlined].filter(Boolean).join(" · ");
    return {
      ...instruction,
      texts: [address, text ?? "", place],
    };
  });
  return { title: `${symbol} in ${baseName(module)}`, entries, notes: [problem] };
}

export class SourceView {
  #notes = element("div", "note");
  #message = element("p", "empty");
  /** @type {{ function: number, path: string } | null} */
  #allowed = null;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    /** @type {Listing} */
    this.lines = new Listing(
      "Source",
      [
        { title: "Line", width: "4.5em", className: "number faint" },
        { title: "", width: "minmax(0, 1fr)", className: "text" },
      ],
      (entry) => this.instructions.relate(entry),
    );
    /** @type {Listing} */
    this.instructions = new Listing(
      "Instructions",
      [
        { title: "Address", width: "7em", className: "number text faint" },
        { title: "", width: "minmax(0, 5fr)", className: "text" },
        { title: "Line", width: "minmax(0, 2fr)", className: "faint" },
      ],
      (entry) => this.lines.relate(entry),
    );
    const split = element("div", "split even", this.lines.element, this.instructions.element);
    const properties = { className: "column", tabIndex: -1 };
    this.element = element("div", properties, this.#notes, split, this.#message);
    this.channel = app.channel("annotate", (answer, query) => this.#receive(answer, query));
    this.hottest = app.channel("functions", (answer) => {
      const targets = answer.rows.map((row) => ({
        id: row.function,
        info: infoOf(answer, row.function),
      }));
      const target = targets.find(({ info }) => info.kind !== "state") ?? targets[0];
      if (app.state.function !== null || !this.element.isConnected) return;
      if (target) return app.select(target);
      for (const listing of [this.lines, this.instructions]) listing.show([], String, 0);
      this.#notes.textContent = "";
      this.#message.textContent = emptyMessage(app);
    });
  }

  focus() {
    const listing = [this.lines, this.instructions].find(({ element }) => !element.hidden);
    (listing?.table ?? this).element.focus();
  }

  show() {
    const { selection, state } = this.app;
    if (state.function === null) {
      this.channel.forget();
      return this.hottest.want({ ...selection, limit: 10 });
    }
    this.hottest.forget();
    const allow = this.#allowed?.function === state.function ? this.#allowed.path : undefined;
    this.channel.want({ ...selection, search: "", function: state.function, allow });
  }

  /** @param {Annotation} answer @param {Selection & { function: number }} query */
  #receive({ files, code, code_problem, total, ignoresSelection }, query) {
    const hadFocus = this.element.contains(document.activeElement);
    const { bare } = this.app.amounts(ignoresSelection ? {} : query);
    const listed = files.filter(({ path, lines }) => path || lines.length > 0);
    const fileParts = listed.map((file) => this.#filePart(file, query.function));
    this.lines.show(fileParts, bare, total);
    this.instructions.show(code.map(codePart), bare, total);
    const isEmpty = listed.length + code.length === 0;
    const { metric, threads, from, until, focus = [], hide = [], myCode } = query;
    const isFiltered =
      (metric ?? threads ?? from ?? until ?? focus[0] ?? hide[0] ?? null) !== null || myCode;
    const problems = [
      listed.length === 0 && total !== 0 && (files[0]?.problem ?? NO_LINES),
      code_problem,
      ignoresSelection && isFiltered && !isEmpty && WHOLE_PROFILE,
    ];
    const text = problems.filter(Boolean).join(" ");
    this.#notes.textContent = isEmpty ? "" : text;
    this.#message.textContent = isEmpty ? text || emptyMessage(this.app, " in this function") : "";
    if (hadFocus) this.focus();
  }

  /** @param {SourceFile} file @param {number} id @returns {Part} */
  #filePart({ path, status, problem, lines }, id) {
    const allow = () => {
      this.#allowed = { function: id, path };
      this.show();
    };
    const canAllow = status === "not_allowed" && location.protocol !== "file:";
    const usual = {
      shown: "",
      missing: "This file was not found.",
      not_allowed: canAllow
        ? "The profile names this file. sonde reads it only if you agree."
        : "The text of this file was not included.",
    };
    const entries = lines.map((line) => ({
      ...line,
      file: path,
      texts: [String(line.line), line.text ?? ""],
    }));
    const notes = [problem ?? usual[status], canAllow && button(`Show ${path}`, allow)];
    return { title: path, entries, notes };
  }
}
