// The columns and cells that tables have in common.
import { clamp, element, swatch } from "sonde/base/dom.js";
import { formatPlace, formatShare } from "sonde/base/format.js";

/** @import { App } from "sonde/app.js" */
/** @import { TableColumn } from "sonde/base/table.js" */
/** @import { FunctionInfo } from "sonde/queries.js" */

export const SELF_HINT = "In the function itself";
export const TOTAL_HINT = "In the function and what it calls";

/** @type {TableColumn} */
export const FUNCTION_COLUMN = { title: "Function", width: "minmax(8em, 3fr)" };
/** @type {TableColumn} */
export const PLACE_COLUMN = { title: "Where", width: "minmax(0, 1.2fr)", className: "faint" };

/** @param {string} title @param {Partial<TableColumn>} [more] @returns {TableColumn} */
export function weightColumn(title, more) {
  return { title, width: "11.5em", className: "number", ...more };
}

/** An amount, and its share as a number on a bar. @param {(weight: number) => string} format */
export function weightCell(format, weight = 0, whole = 0) {
  if (weight === 0) return null;
  const share = element("span", weight < 0 ? "share loss" : "share", formatShare(weight, whole));
  share.style.setProperty("--part", `${100 * clamp(Math.abs(weight / whole))}%`);
  return element("span", "weight", element("span", "amount", format(weight)), share);
}

/** @param {App} app @param {FunctionInfo} info */
export function nameCell(app, info) {
  const name = element(info.matches ? "mark" : "span", info.kind, info.name);
  const properties = { className: "function", title: info.name };
  return element("span", properties, swatch(app.palette.ofGroup(info)), name);
}

/** @param {FunctionInfo} info */
export const placeCell = (info) => element("span", { title: info.file }, formatPlace(info));

/** Why a view is empty. @param {App} app */
export function emptyMessage(app, where = "") {
  if (app.profile.samples === 0) return "This profile has no samples.";
  return `No samples${where} pass the filters. Remove one above, or press x to remove all.`;
}
