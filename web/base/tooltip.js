import { byId, fill, placeNear } from "sonde/base/dom.js";

/** @param {MouseEvent} event @param {import("sonde/base/dom.js").Child[]} content */
export function showTooltip(event, content) {
  const tooltip = byId("tooltip");
  fill(tooltip, ...content);
  tooltip.hidden = false;
  placeNear(tooltip, event.clientX, event.clientY, 14);
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
