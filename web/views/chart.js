// The flame graph in time order, for one thread. Zooming it changes the selected range.
import { definitions, element, fill, followDrag, onKeys } from "sonde/base/dom.js";
import { formatCount, formatDuration, formatMoment } from "sonde/base/format.js";
import { Surface } from "sonde/base/surface.js";
import { afterWheel, asRange, drawAxis, scaled, shifted } from "sonde/base/time.js";
import { rangeKeys } from "sonde/timeline/range.js";
import { Boxes, levelsInSight, TRUNK_SHARE } from "sonde/views/boxes.js";
import { emptyMessage } from "sonde/views/cells.js";
import { entriesFor, Legend } from "sonde/views/legend.js";
import { infoOf } from "sonde/views/nodes.js";

/** @import { App, Target } from "sonde/app.js" */
/** @import { Span } from "sonde/base/time.js" */
/** @import { Chart, Selection, Thread } from "sonde/queries.js" */

/**
 * `sampled` is its length without the gaps that it bridges.
 * @typedef {Target & { level: number, start: number, end: number, sampled: number }} Call
 */

// Short pauses would cut every box into stripes too narrow for a name.
const BRIDGED_PIXELS = 10;

/** Joins boxes that only a pause of the thread parts. @param {Chart} chart @param {number} longest */
function callsOf(chart, longest) {
  const parts = chart.function.map((id, at) => {
    const [level = 0, start = 0, end = 0] = [chart.depth[at], chart.start[at], chart.end[at]];
    return { id, info: infoOf(chart, id), level, start, end, sampled: end - start };
  });
  parts.sort((a, b) => a.start - b.start || a.level - b.level);
  /** @type {Call[]} */
  const latest = [];
  let pause = { start: NaN, end: NaN, bridgedLevels: 0 };
  return parts.filter((part) => {
    const { level, start } = part;
    const before = latest[level];
    if (level === 0) pause = { start: before?.end ?? NaN, end: start, bridgedLevels: 0 };
    const isParted = before?.id === part.id && before.end === pause.start && start === pause.end;
    if (isParted && level === pause.bridgedLevels && pause.end - pause.start <= longest) {
      before.end = part.end;
      before.sampled += part.sampled;
      pause.bridgedLevels++;
      return false;
    }
    latest[level] = part;
    return true;
  });
}

/** The last level that one function nearly fills, if others follow. @param {Call[]} calls */
function endOfTrunk(calls) {
  /** @type {Map<number, number>[]} */
  const levels = [];
  let whole = 0;
  for (const { level, id, sampled } of calls) {
    const sums = (levels[level] ??= new Map());
    sums.set(id, (sums.get(id) ?? 0) + sampled);
    if (level === 0) whole += sampled;
  }
  const fork = levels.findIndex((sums) => Math.max(...sums.values()) < whole * TRUNK_SHARE);
  return fork < 0 ? null : Math.max(fork - 1, 0);
}

export class ChartView {
  /** @type {Call[]} */
  #calls = [];
  #hasSearch = false;
  /** @type {Call | undefined} */
  #cursor;
  #legend = new Legend();
  #caption = element("div", "caption");
  #sampling = element("span", "faint");

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.channel = app.channel("chart", (chart, query) => this.#receive(chart, query));
    /** @type {Boxes<Call>} */
    this.boxes = new Boxes(app, "Calls in time order", {
      layOut: (width) => this.#layOut(width),
      describe: (call) => [definitions(this.#figures(call))],
      note: ({ start, end, sampled }) => {
        const hasPauses = sampled < 0.95 * (end - start);
        return formatDuration(sampled) + (hasPauses ? ` in ${formatDuration(end - start)}` : "");
      },
      select: (call) => this.#select(call),
      activate: ({ start, end }) =>
        this.#setRange(scaled([start, end], 1, 0, app.profile.duration)),
      isSelected: (call) => call === this.#cursor,
      onMove: () => this.#ask(),
    });
    /** @type {Surface} */
    this.axis = new Surface(() => drawAxis(this.axis, app.range));
    this.axis.element.classList.add("axis");
    const { surface } = this.boxes;
    const foot = element("div", "foot", this.#legend.element, this.#caption);
    this.element = element("div", "column", this.axis.element, surface.element, foot);
    this.#listen();
  }

  #listen() {
    const { app, boxes } = this;
    const { surface } = boxes;
    const { duration } = app.profile;
    onKeys(surface.element, {
      ...rangeKeys(app),
      Escape: () => app.update({ from: null, until: null }),
    });
    surface.element.onwheel = (event) => {
      const place = { x: surface.pointOf(event).x, width: surface.width, duration };
      const span = afterWheel(event, app.range, place);
      if (!span) return;
      event.preventDefault();
      this.#setRange(span, "wheel");
    };
    surface.canvas.onpointerdown = (press) => {
      const { range } = app;
      const { top } = surface;
      followDrag(press, {
        move: ({ clientX, clientY }) => {
          surface.element.scrollTop = top + press.clientY - clientY;
          this.#setRange(
            shifted(range, (press.clientX - clientX) / surface.width, duration),
            "pan",
          );
        },
        end: () => app.endGesture(),
        click: () => boxes.click(press),
      });
    };
  }

  /** @param {Span} span @param {string} [gesture] */
  #setRange(span, gesture) {
    this.app.update(asRange(span, this.app.profile.duration), gesture);
  }

  focus() {
    this.boxes.surface.element.focus();
  }

  show() {
    this.#ask();
    this.axis.redraw();
    this.boxes.surface.redraw();
  }

  #ask() {
    const { app } = this;
    const chosen = app.state.threads?.flatMap((id) => app.threads.get(id) ?? []);
    const threads = chosen ?? app.profile.threads;
    /** @param {Thread} thread */
    const weight = ({ totals }) => Math.abs(totals[app.metric] ?? 0);
    const [first] = threads;
    if (!first) return;
    const { id } = threads.reduce((best, next) => (weight(next) > weight(best) ? next : best));
    const which = threads.length > 1 && ", the busiest. Click another in the timeline.";
    const title = app.threads.get(id)?.title;
    fill(this.#caption, this.#sampling, element("span", "", element("b", "", title), which));
    const levels = levelsInSight(this.boxes.reach);
    this.channel.want({ ...app.selection, thread: id, width: Math.min(innerWidth, 4096), levels });
  }

  /** @param {Chart} chart @param {Selection} query */
  #receive(chart, query) {
    this.#hasSearch = Boolean(query.search);
    const length = (query.until ?? this.app.profile.duration) - (query.from ?? 0);
    this.#calls = callsOf(chart, (length * BRIDGED_PIXELS) / innerWidth);
    const old = this.#cursor;
    this.#cursor = this.#calls.find(
      ({ id, level, start, end }) =>
        id === old?.id && level === old.level && start < old.end && end > old.start,
    );
    const { boxes } = this;
    const levels = this.#calls.reduce((most, { level }) => Math.max(most, level + 1), 0);
    boxes.setLevels(levels, chart.hasMoreLevels);
    this.#legend.show(
      entriesFor(
        this.app.palette,
        this.#calls.map((call) => [call.info, call.sampled]),
      ),
    );
    const subject = JSON.stringify({
      ...query,
      from: 0,
      until: 0,
      search: "",
      levels: 0,
      width: 0,
    });
    const { hasMoreLevels } = chart;
    boxes.openAtFork(subject, { start: 0, fork: endOfTrunk(this.#calls), levels, hasMoreLevels });
    boxes.message.textContent = levels === 0 ? emptyMessage(this.app, " in this thread") : "";
    this.#sampling.textContent =
      chart.stride > 1
        ? `One sample in ${formatCount(chart.stride)} is drawn; zoom in for all.`
        : "";
    boxes.surface.redraw();
  }

  /** @param {Call} call */
  #select(call) {
    this.#cursor = call;
    this.app.select(
      call,
      this.#figures(call)
        .map((pair) => pair.join(" "))
        .join(" · "),
    );
  }

  /** @param {Call} call @returns {[string, string][]} */
  #figures({ start, end, sampled }) {
    const [from, until] = [start, end].map((time) => formatMoment(time, (end - start) / 10, end));
    return [
      ["Sampled", formatDuration(sampled)],
      ["Between", `${from} and ${until}`],
    ];
  }

  /** @param {number} fullWidth */
  #layOut(fullWidth) {
    const [from, until] = this.app.range;
    const scale = fullWidth / (until - from);
    return this.#calls
      .filter(({ start, end }) => end >= from && start <= until)
      .map((call) => {
        const x = Math.min((Math.max(call.start, from) - from) * scale, fullWidth - 1);
        return {
          item: call,
          level: call.level,
          x,
          width: Math.max((Math.min(call.end, until) - from) * scale - x, 1),
          colour: this.app.palette.ofFunction(call.info),
          isFaded: this.#hasSearch && !call.info.matches,
        };
      });
  }
}
