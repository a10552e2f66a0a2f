// The tabs, the switches that change stacks, and the search box.
import { button, byId, element, fill, onKeys } from "sonde/base/dom.js";

/** @import { App } from "sonde/app.js" */
/** @import { Views } from "sonde/parts/views.js" */

export const SWITCHES = /** @type {const} */ ([
  { field: "inverted", key: "i", label: "Invert", hint: "Start from the innermost functions" },
  { field: "collapse", key: "r", label: "Collapse recursion", hint: "Fold repeated calls" },
  { field: "myCode", key: "j", label: "Just my code", hint: "Hide the system and packages" },
]);

/** @param {App} app @param {(typeof SWITCHES)[number]["field"]} field */
export function flip(app, field) {
  app.update({ [field]: !app.state[field], path: [] });
}

/** @param {App} app @param {Views} views */
function tabs(app, views) {
  const made = views.kinds.map(({ name, title, key }) => {
    const open = () => {
      app.update({ view: name });
      views.focus();
    };
    const tab = button(title, open, { role: "tab", title: `Key ${key}` });
    app.watch(() => (tab.ariaSelected = String(views.current.name === name)));
    return tab;
  });
  return element("div", { role: "tablist" }, ...made);
}

/** @param {App} app @param {Views} views */
function searchBox(app, views) {
  const input = element("input", {
    id: "search",
    type: "search",
    ariaLabel: "Search",
    placeholder: "Search  ( / )",
    title: "Part of a name, or module:NAME, or file:NAME",
    spellcheck: false,
    autocomplete: "off",
    oninput: () => app.update({ search: input.value }, "search"),
    onblur: () => app.endGesture(),
  });
  onKeys(input, {
    Enter: () => views.focus(),
    Escape: () => {
      app.update({ search: "" });
      views.focus();
    },
  });
  app.watch(() => {
    if (input.value !== app.state.search) input.value = app.state.search;
  });
  return input;
}

/** @param {App} app @param {Views} views */
export function addToolbar(app, views) {
  const switches = SWITCHES.map(({ field, key, label, hint }) => {
    const made = button(label, () => flip(app, field), { title: `${hint} (${key})` });
    app.watch(() => {
      made.disabled = field === "inverted" && !views.current.canInvert;
      made.ariaPressed = String(app.state[field] && !made.disabled);
    });
    return made;
  });
  const tools = element("div", "tools", ...switches, searchBox(app, views));
  fill(byId("toolbar"), tabs(app, views), tools);
}
