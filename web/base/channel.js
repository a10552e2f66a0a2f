// Asking without building up a queue.

/** @import { Ask, Queries, Selection } from "sonde/queries.js" */

let busyChannels = 0;

/** @param {number} change */
function countBusy(change) {
  busyChannels += change;
  document.body.ariaBusy = String(busyChannels > 0);
}

/** @param {Selection} query */
const keyWithoutRange = (query) => JSON.stringify({ ...query, from: 0, until: 0 });

/**
 * Has at most one query under way, and then asks only the newest. An answer that is no longer
 * wanted is dropped, unless only its range is out of date: that keeps views moving during a drag.
 * @template {keyof Queries} Name
 */
export class Channel {
  /** @type {(Selection & Queries[Name][0]) | null} */
  #wanted = null;
  #wantedKey = "";
  #isBusy = false;

  /**
   * @param {Ask} ask
   * @param {Name} name
   * @param {(answer: Queries[Name][1], query: Selection & Queries[Name][0]) => void} onAnswer
   * @param {(error: Error) => void} onError
   */
  constructor(ask, name, onAnswer, onError) {
    this.ask = ask;
    this.name = name;
    this.onAnswer = onAnswer;
    this.onError = onError;
  }

  /** Does nothing if it is the same as the last one. @param {Selection & Queries[Name][0]} query */
  want(query) {
    const key = JSON.stringify(query);
    if (key === this.#wantedKey) return;
    this.#wanted = query;
    this.#wantedKey = key;
    if (!this.#isBusy) this.#run();
  }

  /** Drops what is under way, and lets the same query be asked again. */
  forget() {
    this.#wanted = null;
    this.#wantedKey = "";
  }

  async #run() {
    this.#isBusy = true;
    countBusy(1);
    for (let query; this.#wanted && query !== this.#wanted;) {
      query = this.#wanted;
      try {
        const answer = await this.ask(this.name, query);
        if (this.#wanted && keyWithoutRange(query) === keyWithoutRange(this.#wanted))
          this.onAnswer(answer, query);
      } catch (error) {
        if (query === this.#wanted) this.onError(/** @type {Error} */ (error));
      }
    }
    this.#isBusy = false;
    countBusy(-1);
  }
}

/**
 * Starts a query now, and hands its answer to the first who asks the same.
 * @template {keyof Queries} Name
 * @param {Ask} ask
 * @param {Name} name
 * @param {Selection & Queries[Name][0]} query
 * @returns {Ask}
 */
export function askAhead(ask, name, query) {
  const key = JSON.stringify([name, query]);
  /** @type {Promise<any> | null} */
  let answer = ask(name, query);
  answer.catch(() => {}); // Whoever takes it reports the error.
  return (...asked) => {
    if (!answer || JSON.stringify(asked) !== key) return ask(...asked);
    const taken = answer;
    answer = null;
    return taken;
  };
}
