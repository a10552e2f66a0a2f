// How much of the profile the views are about, with a chip for each filter.
import { button, byId, element, fill } from "sonde/base/dom.js";
import { counted, formatDuration, formatMoment, formatShare } from "sonde/base/format.js";

/** @import { App } from "sonde/app.js" */
/** @import { Legend, Selection, Summary } from "sonde/queries.js" */
/** @import { State } from "sonde/state.js" */
/** @typedef {{ kind: string, text: string, without: Partial<State> }} Filter */

/** @type {Partial<State>} */
export const NO_FILTERS = {
  threads: null,
  from: null,
  until: null,
  zoom: null,
  focus: [],
  hide: [],
  myCode: false,
  collapse: false,
  search: "",
  path: [],
};

/** @param {App} app @param {Legend["functions"]} functions */
function filtersOf(app, functions) {
  const { state } = app;
  /** @type {Filter[]} */
  const filters = [];
  if (state.from !== null || state.until !== null) {
    const [from, until] = app.range;
    const [start, end] = app.range.map((time) => formatMoment(time, (until - from) / 100, until));
    const text = `${start} – ${end} (${formatDuration(until - from)})`;
    filters.push({ kind: "Range", text, without: { from: null, until: null, zoom: null } });
  }
  if (state.threads) {
    const [first = 0, ...others] = state.threads;
    const text = others.length ? counted(state.threads.length, "thread") : app.threadTitle(first);
    filters.push({ kind: "Only", text, without: { threads: null } });
  }
  for (const field of /** @type {const} */ (["focus", "hide"])) {
    for (const id of state[field]) {
      filters.push({
        kind: field === "focus" ? "Focus" : "Hidden",
        text: functions[id]?.name ?? "…",
        without: { [field]: state[field].filter((other) => other !== id), path: [] },
      });
    }
  }
  return filters;
}

/** @param {App} app @param {Filter} filter */
function chip(app, { kind, text, without }) {
  const remove = button("×", () => app.update(without), { ariaLabel: `Remove ${kind} ${text}` });
  const name = element("span", { className: "name", title: text }, text);
  return element("span", "chip", element("span", "faint", kind), name, remove);
}

/** @param {App} app */
export function addScope(app) {
  const total = element("span", { id: "total" });
  const chips = element("span", "chips");
  const matched = element("span", { id: "matched", role: "status" });
  fill(byId("scope"), total, chips, matched);

  /** @type {Legend["functions"]} */
  const functions = {};
  let shown = "";
  const showChips = () => {
    const filters = filtersOf(app, functions);
    const key = JSON.stringify(filters);
    if (key === shown) return;
    shown = key;
    const clear = () => app.update(NO_FILTERS);
    fill(
      chips,
      ...filters.map((filter) => chip(app, filter)),
      filters.length > 1 && button("Remove all", clear, { className: "link", title: "Key x" }),
    );
  };

  /** @param {Summary} summary @param {Selection} query */
  const showFigures = (summary, query) => {
    const { named } = app.amounts(query);
    const metric = query.metric ?? app.profile.defaultMetric;
    const whole = app.profile.threads.reduce((sum, { totals }) => sum + (totals[metric] ?? 0), 0);
    const share = ` ${formatShare(summary.total, whole)} of the profile`;
    const isAll = Math.abs(summary.total - whole) <= Math.abs(whole) * 1e-12;
    fill(total, element("b", "", named(summary.total)), !isAll && element("span", "faint", share));
    const found = `${formatShare(summary.matched, summary.total)} match`;
    fill(matched, ...(query.search ? [element("b", "", found), ` ${named(summary.matched)}`] : []));
  };

  const channel = app.channel("summary", (summary, query) => {
    Object.assign(functions, summary.functions);
    showFigures(summary, query);
    showChips();
    const id = app.state.function ?? 0;
    const info = summary.functions[id];
    if (info && !app.selected) app.select({ id, info });
  });
  app.watch(() => {
    const isNameWanted = app.state.function !== null && !app.selected;
    channel.want({ ...app.selection, describe: isNameWanted ? [app.state.function ?? 0] : [] });
    matched.hidden = app.state.view === "markers";
    showChips();
  });
}
