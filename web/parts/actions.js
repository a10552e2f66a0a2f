// What can be done with a function, by key, button or context menu.
import { showModal } from "sonde/base/dialog.js";
import { button, element, onKeys, placeNear } from "sonde/base/dom.js";

/** @import { App, Target } from "sonde/app.js" */

/** @param {number[]} list @param {number} id */
const including = (list, id) => (list.includes(id) ? list : [...list, id]);

/** @type {{ key: string, label: string, hint: string, run: (app: App, target: Target) => void }[]} */
export const ACTIONS = [
  {
    key: "f",
    label: "Focus",
    hint: "Keep only this function and what it calls",
    run: (app, { id }) => app.update({ focus: including(app.state.focus, id), path: [] }),
  },
  {
    key: "h",
    label: "Hide",
    hint: "Take it out of stacks; its callers get its share",
    run: (app, { id }) => {
      const path = app.state.path.filter((step) => step !== id);
      app.update({ hide: including(app.state.hide, id), path, function: null });
    },
  },
  {
    key: "c",
    label: "Callers",
    hint: "Show its callers and callees",
    run: (app, { id }) => app.update({ view: "functions", function: id }),
  },
  {
    key: "s",
    label: "Source",
    hint: "Show its lines and instructions",
    run: (app, { id }) => app.update({ view: "source", function: id }),
  },
  {
    key: "y",
    label: "Copy name",
    hint: "Copy its name",
    run: (app, { info }) => {
      const refused = () => app.onError(new Error("The browser does not let this page copy text."));
      if (navigator.clipboard) navigator.clipboard.writeText(info.name).catch(refused);
      else refused();
    },
  },
];

/** @param {App} app @param {Target} target @param {number} x @param {number} y */
export function showMenu(app, target, x, y) {
  const items = ACTIONS.map(({ key, label, hint, run }) => {
    const act = () => {
      menu.close();
      run(app, target);
    };
    const item = button(label, act, { role: "menuitem", title: hint });
    item.append(element("kbd", { ariaHidden: "true" }, key));
    return item;
  });
  const list = element("div", { role: "menu" }, element("p", "", target.info.name), ...items);
  const menu = element("dialog", "menu", list);
  /** @param {number} step */
  const move = (step) => {
    const at = items.findIndex((item) => item === document.activeElement);
    items.at((at + step) % items.length)?.focus();
  };
  onKeys(menu, {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    ...Object.fromEntries(ACTIONS.map(({ key }, at) => [key, () => items[at]?.click()])),
  });
  showModal(menu);
  placeNear(menu, x, y, 2);
}
