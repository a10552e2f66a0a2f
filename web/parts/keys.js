// The keys that work anywhere. help.js lists them.
import { byId, onKeys } from "sonde/base/dom.js";
import { switchTheme } from "sonde/base/theme.js";
import { ACTIONS } from "sonde/parts/actions.js";
import { showHelp } from "sonde/parts/help.js";
import { NO_FILTERS } from "sonde/parts/scope.js";
import { flip, SWITCHES } from "sonde/parts/toolbar.js";

/**
 * @param {import("sonde/app.js").App} app
 * @param {import("sonde/parts/views.js").Views} views
 * @param {import("sonde/timeline/timeline.js").Timeline | null} timeline
 */
export function addKeys(app, views, timeline) {
  /** @type {Record<string, () => void>} */
  const actions = {
    "/": () => /** @type {HTMLInputElement} */ (byId("search")).select(),
    "?": showHelp,
    d: switchTheme,
    m: () => app.update({ metric: (app.metric + 1) % app.profile.metrics.length || 0 }),
    x: () => app.update(NO_FILTERS),
    t: () => (byId("timeline").contains(document.activeElement) ? views : timeline)?.focus(),
    z: () => timeline?.switchZoom(),
  };
  for (const { key, field } of SWITCHES) actions[key] = () => flip(app, field);
  for (const { key, name } of views.kinds) {
    actions[key] = () => {
      app.update({ view: name });
      views.focus();
    };
  }
  for (const { key, run } of ACTIONS) {
    actions[key] = () => {
      const target = app.hovered ?? app.selected;
      if (target) run(app, target);
    };
  }
  /** @param {KeyboardEvent} event */
  const act = ({ key, target }) =>
    !(target instanceof Element && target.closest("input, dialog")) && actions[key]?.();
  onKeys(document.body, Object.fromEntries(Object.keys(actions).map((key) => [key, act])));
}
