import { button, element } from "sonde/base/dom.js";
import { hideTooltip } from "sonde/base/tooltip.js";

/** Esc or a click outside closes it. @param {HTMLDialogElement} dialog */
export function showModal(dialog) {
  hideTooltip();
  dialog.onclose = () => dialog.remove();
  dialog.onpointerdown = (event) => {
    if (event.target === dialog) dialog.close();
  };
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} title @param {import("sonde/base/dom.js").Child[]} content */
export function showDialog(title, ...content) {
  const close = button("×", () => dialog.close(), { ariaLabel: "Close", className: "plain" });
  const heading = element("header", "", element("h2", "", title), close);
  const body = element("div", { tabIndex: -1, autofocus: true }, heading, ...content);
  const dialog = element("dialog", { className: "sheet", ariaLabel: title }, body);
  showModal(dialog);
}
