// Holds the part of a long answer that a table shows, and asks for other parts as it scrolls.

/** @import { Queries, Selection } from "sonde/queries.js" */

const STEP = 100;

/** @template {"functions" | "markers" | "samples"} Name */
export class Pages {
  /** @type {{ answer: Queries[Name][1], query: Selection & Queries[Name][0] } | null} */
  held = null;
  /** @type {Omit<Selection & Queries[Name][0], "limit"> | null} */
  #subject = null;

  /**
   * @param {import("sonde/app.js").App} app
   * @param {Name} name
   * @param {(answer: Queries[Name][1], query: Selection & Queries[Name][0]) => void} onAnswer
   */
  constructor(app, name, onAnswer) {
    this.channel = app.channel(name, (answer, query) => {
      this.held = { answer, query };
      onAnswer(answer, query);
    });
  }

  /**
   * @param {Omit<Selection & Queries[Name][0], "limit">} subject
   * @param {import("sonde/base/table.js").Table} table Goes back to its top if the subject is new.
   */
  setSubject(subject, table) {
    if (JSON.stringify(subject) === JSON.stringify(this.#subject)) return;
    this.#subject = subject;
    table.cursor = -1;
    table.scrollTo(0);
    this.prepare(0, 0);
  }

  /** @param {number} first @param {number} end */
  prepare(first, end) {
    const offset = Math.max(0, Math.floor(first / STEP) - 1) * STEP;
    const limit = (3 + Math.floor((end - first) / STEP)) * STEP;
    const query = { ...this.#subject, offset, limit };
    if (this.#subject) this.channel.want(/** @type {Selection & Queries[Name][0]} */ (query));
  }

  /** @param {number} row @returns {Queries[Name][1]["rows"][number] | undefined} */
  at(row) {
    return this.held?.answer.rows[row - (this.held.query.offset ?? 0)];
  }
}
