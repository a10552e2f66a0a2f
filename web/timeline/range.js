// Choosing a range of time, and showing it.
import { clamp, element, followDrag } from "sonde/base/dom.js";
import { asRange, scaled, shifted } from "sonde/base/time.js";

/** @import { App } from "sonde/app.js" */
/** @import { Span } from "sonde/base/time.js" */

const GRIP = 5;

/** @param {App} app @param {number} start @param {number} end @param {string} [gesture] */
export function selectSpan(app, start, end, gesture) {
  const [from, until] = [Math.floor(Math.min(start, end)), Math.ceil(Math.max(start, end))];
  if (from < until) app.update(asRange([from, until], app.profile.duration), gesture);
}

/** @param {App} app */
export function rangeKeys(app) {
  const { duration } = app.profile;
  /** @param {Span} span */
  const set = (span) => selectSpan(app, ...span, "keys");
  const narrow = () => set(scaled(app.range, 0.5, 0.5, duration));
  return {
    "+": narrow,
    "=": narrow,
    "-": () => set(scaled(app.range, 2, 0.5, duration)),
    "[": () => set(shifted(app.range, -0.25, duration)),
    "]": () => set(shifted(app.range, 0.25, duration)),
  };
}

/** Lies over the graphs, and veils the time outside the range. */
export class RangeVeil {
  #window = element("div", "window");
  element = element("div", "veil", this.#window);

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  /** The time that the graphs show. @returns {Span} */
  get span() {
    const { state, profile } = this.app;
    return [state.zoom?.[0] ?? 0, state.zoom?.[1] ?? profile.duration];
  }

  get hasRange() {
    return this.app.state.from !== null || this.app.state.until !== null;
  }

  /** From 0 to 1 across the graphs. @param {number} time */
  #partOf(time) {
    const [start, end] = this.span;
    return (time - start) / (end - start);
  }

  /** @param {MouseEvent} event */
  timeAt({ clientX }) {
    const { left, width } = this.element.getBoundingClientRect();
    const [start, end] = this.span;
    return start + clamp((clientX - left) / width) * (end - start);
  }

  /** If the pointer is on an edge of the range, the time of the other. @param {MouseEvent} event */
  oppositeEdge({ clientX }) {
    if (!this.hasRange) return undefined;
    const { left, width } = this.element.getBoundingClientRect();
    const { range } = this.app;
    const at = range.findIndex(
      (time) => Math.abs(left + this.#partOf(time) * width - clientX) <= GRIP,
    );
    return at < 0 ? undefined : range[1 - at];
  }

  /** @param {PointerEvent} press @param {() => void} [click] */
  drag(press, click) {
    const anchor = this.oppositeEdge(press) ?? this.timeAt(press);
    followDrag(press, {
      move: (event) => selectSpan(this.app, anchor, this.timeAt(event), "range"),
      end: () => this.app.endGesture(),
      click,
    });
  }

  show() {
    const [left = 0, right = 1] = this.app.range.map((time) =>
      clamp(this.#partOf(time), -0.1, 1.1),
    );
    this.#window.hidden = !this.hasRange;
    this.#window.style.left = `${100 * left}%`;
    this.#window.style.width = `${100 * (right - left)}%`;
  }
}
