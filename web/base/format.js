// Numbers and places, as people read them.

/** @typedef {[size: number, name: string][]} Units */

/** @type {Units} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
/** @type {Units} */
const BYTE_UNITS = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
  [1, "B"],
];

/** Intl takes tens of milliseconds to start. @param {number} count */
export function formatCount(count) {
  if (!Number.isInteger(count) && Math.abs(count) < 1000) return `${Number(count.toPrecision(4))}`;
  return count.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} value @param {Units} units @returns {Units[number]} */
function unitFor(value, units) {
  return units.find(([size]) => Math.abs(value) >= size * 0.9995) ?? units.at(-1) ?? [1, ""];
}

/** @param {number} value @param {Units} units */
function formatScaled(value, units) {
  const [size, name] = unitFor(value, units);
  const scaled = value / size;
  const isWhole = size === 1 || Math.abs(scaled) >= 99.95;
  return `${isWhole ? formatCount(Math.round(scaled)) : scaled.toPrecision(3)} ${name}`;
}

/** @param {number} nanoseconds */
export const formatDuration = (nanoseconds) => formatScaled(nanoseconds, TIME_UNITS);

/** @param {number} value @param {string} unit */
export function formatAmount(value, unit) {
  if (unit === "nanoseconds") return formatDuration(value);
  if (unit === "bytes") return formatScaled(value, BYTE_UNITS);
  return unit === "count" || unit === "" ? formatCount(value) : `${formatCount(value)} ${unit}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  if (whole === 0) return "–";
  const percent = (100 * part) / Math.abs(whole);
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** A moment, in the unit that suits `scale`, with the digits that tell steps apart. */
export function formatMoment(nanoseconds = 0, step = 1, scale = nanoseconds) {
  const [size, name] = unitFor(Math.max(scale, step), TIME_UNITS);
  const digits = Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9);
  return `${(nanoseconds / size).toFixed(Math.max(digits, 0))} ${name}`;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} path */
export const baseName = (path) => path.replace(/^.*[/\\](?=.)/s, "");

/** @param {{ file: string, line: number }} place */
export const formatLine = ({ file, line }) => (file && line ? `${file}:${line}` : file);

/** @param {import("sonde/queries.js").FunctionInfo} info */
export function formatPlace({ module, file, line }) {
  return [module, formatLine({ file: baseName(file), line })].filter(Boolean).join(" · ");
}
