// What all parts of the page share: the profile, the state with its history, and the backend.
import { Channel } from "sonde/base/channel.js";
import { formatAmount } from "sonde/base/format.js";
import { Palette } from "sonde/base/palette.js";
import { readState, selectionOf, writeState } from "sonde/state.js";

/** @import { Ask, FunctionInfo, Profile, Queries, Selection } from "sonde/queries.js" */
/** @import { State } from "sonde/state.js" */

/** A function that keys and menus act on. @typedef {{ id: number, info: FunctionInfo }} Target */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} show Called when it comes into sight, and after each change of state.
 * @property {() => void} focus
 */

// Browsers refuse to rewrite the address as often as a drag would.
const ADDRESS_DELAY = 300;

export class App {
  /** @type {(() => void)[]} */
  #watchers = [];
  #gesture = "";
  #addressTimer = 0;
  #isStepDue = false;
  /** @type {Target | null} */
  hovered = null;
  /** @type {Target | null} */
  #selected = null;
  /** Figures about the selected box or row. */
  selectedDetail = "";
  /** @type {(error: Error) => void} */
  onError = reportError;

  /** @param {Ask} ask @param {Profile} profile */
  constructor(ask, profile) {
    this.ask = ask;
    this.profile = profile;
    this.threads = new Map(profile.threads.map((thread) => [thread.id, thread]));
    this.palette = new Palette(profile.categories);
    this.state = this.#readAddress();
    addEventListener("popstate", () => {
      clearTimeout(this.#addressTimer);
      this.#addressTimer = 0;
      this.#isStepDue = false;
      this.#gesture = "";
      this.state = this.#readAddress();
      this.refresh();
    });
  }

  /** A bookmark may be of another profile, so what this one lacks is dropped. */
  #readAddress() {
    const state = readState(location.hash);
    const threads = state.threads?.filter((id) => this.threads.has(id)) ?? [];
    const hasRange = this.profile.duration > 0 && (state.from ?? 0) < (state.until ?? Infinity);
    return {
      ...state,
      metric: this.profile.metrics[state.metric ?? -1] ? state.metric : null,
      threads: threads.length > 0 ? threads : null,
      ...(!hasRange && { from: null, until: null }),
    };
  }

  /** @param {() => void} watcher */
  watch(watcher) {
    this.#watchers.push(watcher);
  }

  refresh() {
    for (const watcher of this.#watchers) watcher();
  }

  /**
   * @param {Partial<State>} changes
   * @param {string} [gesture] Changes in a row with the same gesture are one step for Back.
   */
  update(changes, gesture = "") {
    const state = { ...this.state, ...changes };
    if (writeState(state) === writeState(this.state)) return;
    const continues = gesture !== "" && gesture === this.#gesture;
    if (!continues) this.endGesture();
    this.state = state;
    this.#gesture = gesture;
    this.#isStepDue ||= !continues;
    this.#writeAddressSoon();
    // The history is slow to take a step, so the new state is drawn first.
    if (!continues) requestAnimationFrame(() => setTimeout(() => this.#writeAddress()));
    this.refresh();
  }

  endGesture() {
    this.#writeAddress();
    this.#gesture = "";
  }

  #writeAddressSoon() {
    this.#addressTimer ||= setTimeout(() => this.#writeAddress(), ADDRESS_DELAY);
  }

  #writeAddress() {
    if (!this.#addressTimer) return;
    clearTimeout(this.#addressTimer);
    this.#addressTimer = 0;
    history[this.#isStepDue ? "pushState" : "replaceState"](null, "", writeState(this.state));
    this.#isStepDue = false;
  }

  /** It is no step for Back. @param {Target | null} target @param {string} [detail] */
  select(target, detail = "") {
    if (target?.id === this.selected?.id && detail === this.selectedDetail) return;
    this.#selected = target;
    this.selectedDetail = detail;
    this.state = { ...this.state, function: target?.id ?? null };
    this.#writeAddressSoon();
    this.refresh();
  }

  /** Null also while the name of a function from the address is not known yet. */
  get selected() {
    return this.#selected?.id === this.state.function ? this.#selected : null;
  }

  get selection() {
    return selectionOf(this.state);
  }

  get metric() {
    return this.state.metric ?? this.profile.defaultMetric;
  }

  /** The selected time. @returns {[number, number]} */
  get range() {
    return [this.state.from ?? 0, this.state.until ?? this.profile.duration];
  }

  /**
   * @template {keyof Queries} Name
   * @param {Name} name
   * @param {(answer: Queries[Name][1], query: Selection & Queries[Name][0]) => void} onAnswer
   */
  channel(name, onAnswer) {
    return new Channel(this.ask, name, onAnswer, (error) => this.onError(error));
  }

  /** Writes weights of the metric that a query asked for. @param {Selection} query */
  amounts(query) {
    const metric = this.profile.metrics[query.metric ?? this.profile.defaultMetric];
    const { name = "", unit = "count" } = metric ?? {};
    /** @param {number} weight */
    const bare = (weight) => formatAmount(weight, unit);
    /** @param {number} weight */
    const named = (weight) => {
      if (unit !== "count") return bare(weight);
      return `${bare(weight)} ${weight === 1 && name === "samples" ? "sample" : name}`;
    };
    return { name, bare, named };
  }

  /** @param {number} id */
  threadTitle(id) {
    return this.threads.get(id)?.title || "Thread";
  }
}
