// Names the colours of boxes.
import { element, fill, swatch } from "sonde/base/dom.js";
import { signColour } from "sonde/base/palette.js";
import { onThemeChange } from "sonde/base/theme.js";

/** @import { FunctionInfo } from "sonde/queries.js" */
/** @typedef {{ name: string, colour: () => string }[]} Entries */

const MOST_ENTRIES = 10;

/** @type {Entries} */
export const SIGN_ENTRIES = [
  { name: "More", colour: () => signColour(1) },
  { name: "Less", colour: () => signColour(-1) },
];

/**
 * The heaviest groups.
 * @param {import("sonde/base/palette.js").Palette} palette
 * @param {[FunctionInfo, number][]} weights
 * @returns {Entries}
 */
export function entriesFor(palette, weights) {
  palette.rankModules(weights);
  const groups = new Map();
  for (const [info, weight] of weights) {
    const name = palette.groupOf(info);
    if (!name) continue;
    if (!groups.has(name))
      groups.set(name, { name, colour: () => palette.ofGroup(info), weight: 0 });
    groups.get(name).weight += Math.abs(weight);
  }
  return [...groups.values()].sort((a, b) => b.weight - a.weight).slice(0, MOST_ENTRIES);
}

export class Legend {
  element = element("div", "legend");
  /** @type {Entries} */
  #entries = [];

  constructor() {
    onThemeChange(() => this.show(this.#entries));
  }

  /** @param {Entries} entries */
  show(entries) {
    this.#entries = entries;
    const items = entries.map(({ name, colour }) => element("span", "", swatch(colour()), name));
    fill(this.element, ...items);
  }
}
