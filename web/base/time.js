// Spans of time: moving and scaling them, and the axis that labels them.
import { clamp } from "sonde/base/dom.js";
import { formatMoment } from "sonde/base/format.js";
import { textWidth } from "sonde/base/labels.js";
import { theme } from "sonde/base/theme.js";

/** @typedef {[from: number, until: number]} Span */

export const AXIS_HEIGHT = 22;
const SHORTEST_SPAN = 100;
const LEAST_TICK_GAP = 90;

/** Moves a span by a part of its length, within the profile. @param {Span} span @returns {Span} */
export function shifted([from, until], part = 0, duration = 0) {
  const length = until - from;
  const start = Math.round(clamp(from + part * length, 0, duration - length));
  return [start, start + length];
}

/** The point at `pivot` (0 to 1) keeps its place. @param {Span} span @returns {Span} */
export function scaled([from, until], factor = 1, pivot = 0.5, duration = 0) {
  const length = Math.min(duration, Math.max(Math.round((until - from) * factor), SHORTEST_SPAN));
  const start = from + (until - from - length) * pivot;
  return shifted([0, length], start / length, duration);
}

/**
 * Ctrl and the wheel, or a pinch, scales; sideways scrolling moves. Null for plain scrolling.
 * @param {WheelEvent} event
 * @param {Span} span
 * @param {{ x: number, width: number, duration: number }} place
 */
export function afterWheel(event, span, { x, width, duration }) {
  const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
  if (event.ctrlKey || event.metaKey) {
    const factor = Math.exp(clamp(event.deltaY, -40, 40) / 100);
    return scaled(span, factor, clamp(x / width), duration);
  }
  const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
  return isSideways ? shifted(span, sideways / width, duration) : null;
}

/** A span as the state holds it. @param {Span} span @param {number} duration */
export function asRange([from, until], duration) {
  // The last sample may lie at the very end, which `until` would leave out.
  return { from: from > 0 ? from : null, until: until < duration ? until : null };
}

/** @param {import("sonde/base/surface.js").Surface} surface @param {Span} span */
export function drawAxis(surface, [from, until], left = 0) {
  const { context } = surface;
  const width = surface.width - left;
  const least = Math.max(1, ((until - from) * LEAST_TICK_GAP) / width);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  if (!(width > 0 && until > from)) return;
  for (let tick = Math.ceil(from / step); tick * step < until; tick++) {
    const x = left + ((tick * step - from) / (until - from)) * width;
    const label = formatMoment(tick * step, step, until);
    context.fillStyle = theme.line;
    surface.fillRect(x, 4, 1, AXIS_HEIGHT - 4);
    context.fillStyle = theme.faint;
    if (x + 5 + textWidth(label) < surface.width) context.fillText(label, x + 5, AXIS_HEIGHT / 2);
  }
}
