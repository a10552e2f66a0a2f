// The graphs of the timeline's rows: asking for those in sight, drawing and explaining them.
import { definitions, element, swatch } from "sonde/base/dom.js";
import { counted, formatAmount, formatDuration, formatMoment } from "sonde/base/format.js";
import { fitLabel } from "sonde/base/labels.js";
import { BOX_TEXT, givenColours, nameColour } from "sonde/base/palette.js";
import { theme } from "sonde/base/theme.js";
import { GRAPH_HEIGHT, LANE_HEIGHT } from "sonde/timeline/rows.js";

/** @import { App } from "sonde/app.js" */
/** @import { Child } from "sonde/base/dom.js" */
/** @import { Surface } from "sonde/base/surface.js" */
/** @import { Span } from "sonde/base/time.js" */
/** @import { Counters, Selection, Track } from "sonde/queries.js" */
/** @import { Row } from "sonde/timeline/rows.js" */

/** @typedef {Selection & { width: number }} Buckets */
/** @typedef {Track & { query: Buckets, full: number, peak: number }} HeldTrack */
/** @typedef {{ y: number, left: number, xOf: (time: number) => number }} Frame */

const BUCKET_WIDTH = 2;
const MOST_TRACKS = 256;
const PLOT_HEIGHT = GRAPH_HEIGHT - 4;

/** @param {number[]} threads */
const keyOf = (threads) => `${threads[0]}+${threads.length}`;

/** @param {Track} track @param {number} width */
function peakOf({ layers }, width) {
  let peak = 0;
  for (let at = 0; at < width; at++)
    peak = Math.max(
      peak,
      layers.reduce((sum, { weights }) => sum + Math.abs(weights[at] ?? 0), 0),
    );
  return peak;
}

export class Graphs {
  /** @type {Map<string, HeldTrack>} */
  #tracks = new Map();
  /** @type {Map<number | undefined, Counters["counters"][number] & { query: Buckets }>} */
  #counters = new Map();
  /** Of the single threads that are held, so that they can be compared. */
  #threadPeak = 0;

  /** @param {App} app @param {Surface} surface */
  constructor(app, surface) {
    this.app = app;
    this.surface = surface;
    this.trackChannel = app.channel("timeline", ({ tracks, full }, query) => {
      this.#tracks.clear();
      this.#threadPeak = 0;
      tracks.forEach((track, at) => {
        const threads = query.tracks[at] ?? [];
        const peak = peakOf(track, query.width);
        if (threads.length === 1) this.#threadPeak = Math.max(this.#threadPeak, peak);
        this.#tracks.set(keyOf(threads), { ...track, query, full, peak });
      });
      surface.redraw();
    });
    this.counterChannel = app.channel("counters", ({ counters }, query) => {
      this.#counters = new Map(counters.map((one, at) => [query.counters[at], { ...one, query }]));
      surface.redraw();
    });
  }

  /** @param {Row[]} rows @param {Span} span @param {number} pixels */
  ask(rows, [from, until], pixels) {
    const width = Math.min(Math.max(1, Math.round(pixels / BUCKET_WIDTH)), 4096);
    const withThreads = rows.filter(({ kind }) => kind !== "counter").slice(0, MOST_TRACKS);
    const tracks = withThreads.map(({ threads }) => threads);
    const lanes = Math.max(0, ...rows.map((row) => row.lanes));
    const selection = { ...this.app.selection, threads: null, from, until };
    if (tracks.length > 0) this.trackChannel.want({ ...selection, width, tracks, lanes });
    const counters = rows.filter(({ kind }) => kind === "counter").map(({ id }) => id);
    if (counters.length > 0) this.counterChannel.want({ from, until, width, counters });
  }

  /** The categories that are drawn. */
  get categories() {
    const layers = [...this.#tracks.values()].flatMap((track) => track.layers);
    return [...new Set(layers.map(({ category }) => category))].sort((a, b) => a - b);
  }

  /** @param {Row} row @param {Frame} frame */
  draw(row, frame) {
    if (row.kind === "counter") return this.#drawCounter(row, frame);
    const track = this.#tracks.get(keyOf(row.threads));
    if (!track) return;
    const { context } = this.surface;
    const peak = row.kind === "thread" ? track.full || this.#threadPeak : track.peak;
    const scale = PLOT_HEIGHT / (Math.max(peak, track.full) || 1);
    const floors = new Float64Array(track.query.width);
    context.save();
    if (track.matched) context.globalAlpha *= 0.3;
    for (const { category, weights } of track.layers) {
      context.fillStyle = this.app.palette.ofCategory(category);
      this.#drawBars(track.query, frame, (at) => {
        const floor = floors[at] ?? 0;
        return [floor, (floors[at] = floor + Math.abs(weights[at] ?? 0) * scale)];
      });
    }
    context.restore();
    context.fillStyle = theme.accent;
    const { matched } = track;
    if (matched)
      this.#drawBars(track.query, frame, (at) => [0, Math.abs(matched[at] ?? 0) * scale]);
    this.#drawMarks(row, track, frame);
  }

  /** @param {Buckets} query @param {Frame} frame @param {(at: number) => number[]} heightsOf */
  #drawBars({ from, until, width }, { y, xOf }, heightsOf) {
    const left = xOf(from ?? 0);
    const step = (xOf(until ?? 0) - left) / width;
    for (let at = 0; at < width; at++) {
      const [floor = 0, top = 0] = heightsOf(at);
      if (top <= floor) continue;
      const ceiling = Math.min(Math.max(top, 1), PLOT_HEIGHT);
      const height = Math.max(ceiling - floor, 0);
      this.surface.fillRect(left + at * step, y + GRAPH_HEIGHT - 1 - ceiling, step, height);
    }
  }

  /** @param {Row} row @param {Track} track @param {Frame} frame */
  #drawMarks(row, { marks }, { y, left, xOf }) {
    const { context } = this.surface;
    for (const { start, end, lane, name, count, colour } of marks) {
      if (lane >= row.lanes) continue;
      const x = Math.max(xOf(start), left);
      const width = Math.min(xOf(end), this.surface.width) - x;
      const top = y + GRAPH_HEIGHT + lane * LANE_HEIGHT;
      if (width < 0) continue;
      const given = colour === null ? null : givenColours(colour);
      context.fillStyle = given?.box ?? (count > 1 ? theme.faint : nameColour(name));
      if (count > 1) this.surface.fillRect(x, top + 4, Math.max(width, 1), LANE_HEIGHT - 10);
      else this.surface.fillRect(x, top, Math.max(width - 1, 2), LANE_HEIGHT - 2);
      if (count > 1 || width < 24) continue;
      context.fillStyle = given?.text ?? BOX_TEXT;
      context.fillText(fitLabel(name, width - 6), x + 3, top + LANE_HEIGHT / 2);
    }
  }

  /** @param {Row} row @param {Frame} frame */
  #drawCounter(row, frame) {
    const counter = this.#counters.get(row.id);
    if (!counter) return;
    const { context } = this.surface;
    const { low, high, query } = counter;
    const base = Math.min(counter.least, 0);
    /** @param {number | null | undefined} level */
    const heightOf = (level) =>
      typeof level === "number"
        ? 1 + ((level - base) / (counter.greatest - base || 1)) * (PLOT_HEIGHT - 1)
        : 0;
    context.fillStyle = theme.line;
    this.#drawBars(query, frame, (at) => [0, heightOf(low[at])]);
    context.fillStyle = theme.faint;
    this.#drawBars(query, frame, (at) => [Math.max(heightOf(low[at]) - 1, 0), heightOf(high[at])]);
  }

  /** @param {Row} row */
  counterPeak(row) {
    const counter = this.#counters.get(row.id);
    const unit = this.app.profile.counters[row.id]?.unit ?? "";
    return counter ? `≤ ${formatAmount(counter.greatest, unit)}` : "";
  }

  /** @param {Row} row @param {number} y Within it. @param {number} time @param {number} slack */
  markAt(row, y, time, slack) {
    const lane = Math.floor((y - GRAPH_HEIGHT) / LANE_HEIGHT);
    const marks = this.#tracks.get(keyOf(row.threads))?.marks.filter((mark) => mark.lane === lane);
    /** @param {number} margin */
    const find = (margin) =>
      marks?.find(({ start, end }) => time >= start - margin && time <= end + margin);
    return find(0) ?? find(slack);
  }

  /** @param {import("sonde/queries.js").Mark} mark @returns {Child[]} */
  describeMark({ name, count, start, end, category, fields }) {
    const length = end > start ? `${formatDuration(end - start)} from` : "At";
    return [
      element("b", "name", count > 1 ? `${counted(count, "marker")}, the first ${name}` : name),
      element("p", "", `${length} ${formatMoment(start, 1000)}`),
      element("p", "faint", [category, fields].filter(Boolean).join(" · ")),
    ];
  }

  /** @param {Row} row @param {number} time @returns {Child[]} */
  describe(row, time) {
    const { app } = this;
    const counter = row.kind === "counter" ? this.#counters.get(row.id) : undefined;
    const track = this.#tracks.get(keyOf(row.threads));
    const query = (counter ?? track)?.query;
    if (!query) return [];
    const step = ((query.until ?? 0) - (query.from ?? 0)) / query.width;
    const at = Math.min(Math.floor((time - (query.from ?? 0)) / step), query.width - 1);
    /** @type {[Child, Child][]} */
    const facts = [["At", formatMoment(time, step)]];
    const level = counter?.high[at];
    if (typeof level === "number")
      facts.push(["Level", formatAmount(level, app.profile.counters[row.id]?.unit ?? "")]);
    for (const { category, weights } of track?.layers ?? []) {
      const weight = weights[at];
      if (!weight || !track) continue;
      const name = app.profile.categories[category];
      facts.push([
        element("span", "", swatch(app.palette.ofCategory(category)), name),
        track.full
          ? `${Math.round((100 * weight) / track.full)}%`
          : app.amounts(query).named(weight),
      ]);
    }
    return [element("b", "name", row.title), definitions(facts)];
  }
}
