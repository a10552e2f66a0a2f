// The top line: which profile this is, and in which metric.
import { showDialog } from "sonde/base/dialog.js";
import { button, byId, definitions, element, fill } from "sonde/base/dom.js";
import { counted, formatDuration } from "sonde/base/format.js";
import { onThemeChange, switchTheme } from "sonde/base/theme.js";
import { addFlaws } from "sonde/parts/flaws.js";
import { showHelp } from "sonde/parts/help.js";

/** @import { App } from "sonde/app.js" */

/** @param {import("sonde/queries.js").Profile} profile */
function showFacts({ title, format, interval, facts }) {
  const all = [{ key: "format", value: format }, ...facts];
  if (interval > 0) all.push({ key: "between samples", value: formatDuration(interval) });
  showDialog(title, definitions(all.map(({ key, value }) => [key.replaceAll("_", " "), value])));
}

/** @param {App} app */
function metricSwitch(app) {
  const options = app.profile.metrics.map(({ name }) => element("option", "", name));
  const select = element("select", { ariaLabel: "Metric" }, ...options);
  select.onchange = () => app.update({ metric: select.selectedIndex });
  app.watch(() => (select.selectedIndex = app.metric));
  return element("label", "", "Metric", select);
}

/** @param {App} app */
export function addHeader(app) {
  const { profile } = app;
  const figures = [
    profile.duration > 0 && formatDuration(profile.duration),
    counted(profile.samples, "sample"),
    profile.threads.length > 1 && counted(profile.threads.length, "thread"),
  ];
  document.title = `${profile.title} – sonde`;
  fill(
    byId("header"),
    element("span", "brand", "sonde"),
    element("h1", { title: profile.title }, profile.title),
    element("span", "faint figures", figures.filter(Boolean).join(" · ")),
    profile.metrics.length > 1 && metricSwitch(app),
    addFlaws(profile.flaws),
    button("Details", () => showFacts(profile), { className: "plain" }),
    button("Theme", switchTheme, { className: "plain", title: "Light or dark (d)" }),
    button("Help", showHelp, { className: "plain", title: "Keys and gestures (?)" }),
  );
  onThemeChange(() => app.refresh());
}
