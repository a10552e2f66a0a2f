// The bottom line: the selected function, and what can be done with it.
import { button, byId, element, fill, swatch } from "sonde/base/dom.js";
import { formatPlace } from "sonde/base/format.js";
import { theme } from "sonde/base/theme.js";
import { ACTIONS } from "sonde/parts/actions.js";

const HINT =
  "Select a function, or right-click it, to focus on it or see its source. ? lists the keys.";

/** @param {import("sonde/app.js").App} app */
export function addStatus(app) {
  const about = element("div", { className: "about", role: "status" });
  const buttons = ACTIONS.map(({ key, label, hint, run }) =>
    button(label, () => app.selected && run(app, app.selected), { title: `${hint} (${key})` }),
  );
  const tools = element("div", "tools", ...buttons);
  fill(byId("status"), about, tools);
  let shown = "";
  app.watch(() => {
    const info = app.selected?.info;
    const key = [app.selected?.id, app.selectedDetail, theme.isDark].join();
    if (key === shown) return;
    shown = key;
    tools.hidden = !info;
    if (!info) return fill(about, element("span", "faint", HINT));
    fill(
      about,
      swatch(app.palette.ofGroup(info)),
      element("b", { className: "name", title: info.name }, info.name),
      element("span", "detail", app.selectedDetail),
      element("span", { className: "faint place", title: info.file }, formatPlace(info)),
    );
  });
}
