// What the user has chosen, and its form in the address's fragment.

/**
 * @typedef {object} State
 * @property {string} view
 * @property {number | null} metric
 * @property {number[] | null} threads
 * @property {number | null} from
 * @property {number | null} until
 * @property {number[] | null} zoom The start and end of the time that the timeline shows.
 * @property {number[]} focus
 * @property {number[]} hide
 * @property {boolean} myCode
 * @property {boolean} collapse
 * @property {boolean} inverted
 * @property {string} search
 * @property {number[]} path To the box that the flame graph is zoomed to.
 * @property {number | null} function The selected one.
 * @property {string} sort
 * @property {string} groupBy Columns, parted by commas.
 */

const MOST_IN_A_RUN = 1e6;

/** @param {string | null} text */
const readNumber = (text) => (text && /^\d{1,18}$/.test(text) ? Number(text) : null);

/** Reads "1,5-8". @param {string | null} text */
function readList(text) {
  return (text ?? "").split(",").flatMap((item) => {
    const [, first, last = first] = item.match(/^(\d{1,18})(?:-(\d{1,9}))?$/) ?? [];
    const length = Math.min(Number(last) - Number(first) + 1, MOST_IN_A_RUN);
    return Array.from({ length }, (_, step) => Number(first) + step);
  });
}

/** @param {number[]} list */
function writeList(list) {
  const parts = list.map((item, at) => {
    if (list[at - 1] !== item - 1) return `,${item}`;
    return list[at + 1] === item + 1 ? "" : `-${item}`;
  });
  return parts.join("").slice(1);
}

/** Whatever cannot be understood keeps its default. @param {string} fragment @returns {State} */
export function readState(fragment) {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const threads = readList(fields.get("threads"));
  const [start = 0, end = 0] = readList(fields.get("zoom"));
  return {
    view: fields.get("view") ?? "flame",
    metric: readNumber(fields.get("metric")),
    threads: threads.length > 0 ? threads : null,
    from: readNumber(fields.get("from")),
    until: readNumber(fields.get("until")),
    zoom: start < end ? [start, end] : null,
    focus: readList(fields.get("focus")),
    hide: readList(fields.get("hide")),
    myCode: fields.has("myCode"),
    collapse: fields.has("collapse"),
    inverted: fields.has("inverted"),
    search: fields.get("search") ?? "",
    path: readList(fields.get("path")),
    function: readNumber(fields.get("function")),
    sort: fields.get("sort") ?? "",
    groupBy: fields.get("groupBy") ?? "",
  };
}

/** @param {State} state */
export function writeState(state) {
  const fields = Object.entries(state).flatMap(([key, value]) => {
    if (value === true) return [key];
    if (value === null || value === false || (key === "view" && value === "flame")) return [];
    const text = Array.isArray(value) ? writeList(value) : encodeText(String(value));
    return text ? [`${key}=${text}`] : [];
  });
  return `#${fields.join("&")}`;
}

/** Unlike encodeURIComponent, it accepts half a surrogate pair. @param {string} text */
const encodeText = (text) => new URLSearchParams({ "": text }).toString().slice(1);

/** @param {State} state @returns {import("sonde/queries.js").Selection} */
export function selectionOf({ metric, threads, from, until, focus, hide, ...rest }) {
  const { myCode, collapse, search } = rest;
  return { metric, threads, from, until, focus, hide, myCode, collapse, search };
}
