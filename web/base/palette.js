// The colours of categories, modules and functions. The hues are those of Paul Tol's "light"
// scheme, which is made for cells with black text and for colour-blind readers.
import { theme } from "sonde/base/theme.js";

/** @import { FunctionInfo } from "sonde/queries.js" */

const BLUE = "#77aadd";
const ORANGE = "#ee8866";
const YELLOW = "#eedd88";
const PINK = "#ffaabb";
const CYAN = "#99ddff";
const MINT = "#44bb99";
const PEAR = "#bbcc33";
const OLIVE = "#aaaa00";
const GREY = "#dddddd";
const SLATE = "#aab4c4";
const HUES = [BLUE, YELLOW, MINT, PINK, CYAN, PEAR, ORANGE, OLIVE];

/** @type {[RegExp, string][]} */
const USUAL_HUES = [
  [/^(Native|Running)$/, BLUE],
  [/^Kernel$/, ORANGE],
  [/^JavaScript$/, YELLOW],
  [/^JIT$/, MINT],
  [/^(GC|Waiting)/, PINK],
  [/^(Idle|Blocked)$/, GREY],
  [/^Other$/, SLATE],
];

/** @type {Map<string, string>} */
const mixtures = new Map();

/** @param {string} colour @param {string} other @param {number} part Of the other. */
function mix(colour, other, part) {
  const key = `${colour}${other}${part}`;
  let mixture = mixtures.get(key);
  if (!mixture) {
    const channels = [1, 3, 5].map((at) => {
      const [a = 0, b = 0] = [colour, other].map((hex) => parseInt(hex.slice(at, at + 2), 16));
      return (256 + Math.round(a + (b - a) * part)).toString(16).slice(1);
    });
    mixtures.set(key, (mixture = `#${channels.join("")}`));
  }
  return mixture;
}

/** @param {string} text */
function hash(text) {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 16777619);
  return sum >>> 8;
}

/** Behind black text. Shades from 0 to 2 set neighbours apart. @param {string} hue */
function boxColour(hue, shade = 1) {
  return mix(hue, theme.page, theme.isDark ? 0.1 + 0.06 * shade : 0.1 + 0.11 * shade);
}

export const BOX_TEXT = "#10141a";
export const fadedColour = () => mix(theme.page, theme.text, 0.09);
/** In a difference. @param {number} weight */
export const signColour = (weight) => boxColour(weight < 0 ? BLUE : ORANGE);
/** @param {string} name */
export const nameColour = (name) => boxColour(HUES[hash(name) % HUES.length] ?? GREY);

export class Palette {
  /** @type {Map<string, string>} */
  #moduleHues = new Map();
  /** @type {WeakMap<FunctionInfo, { hue: string, shade: number }>} */
  #looks = new WeakMap();
  #categoryHues;
  #spareHues;

  /** @param {string[]} categories */
  constructor(categories) {
    this.categories = categories;
    const usual = categories.map((name) => USUAL_HUES.find(([form]) => form.test(name))?.[1]);
    const spare = HUES.filter((hue) => !usual.includes(hue));
    this.#categoryHues = categories.map((name, at) => {
      if (categories.length === 1) return BLUE;
      return usual[at] ?? spare.shift() ?? HUES[hash(name) % HUES.length] ?? SLATE;
    });
    this.#spareHues = [...new Set([BLUE, ...spare])];
  }

  /** For areas of a graph. @param {number} category */
  ofCategory(category) {
    const hue = this.#categoryHues[category] ?? SLATE;
    if (theme.isDark) return mix(hue, theme.page, hue === GREY ? 0.7 : 0.1);
    return mix(hue, "#000000", hue === GREY ? 0 : 0.1);
  }

  /**
   * What a function's hue stands for. A category says little about native code, so that goes by
   * its module. It is "" if nothing is known.
   * @param {FunctionInfo} info
   */
  groupOf(info) {
    if (info.kind === "state") return "";
    return this.#goesByModule(info) ? info.module : (this.categories[info.category] ?? "");
  }

  /** @param {FunctionInfo} info */
  #goesByModule(info) {
    const category = this.categories[info.category];
    return category === "Native" || (category === "Other" && !info.module);
  }

  /** Modules get the spare hues in the order in which they are met. @param {FunctionInfo} info */
  #hueOf(info) {
    if (info.kind === "state" && this.categories[info.category]?.match(/^(Other|Native)$/))
      return GREY;
    if (!this.#goesByModule(info)) return this.#categoryHues[info.category] ?? SLATE;
    if (!info.module) {
      const owner = info.file || (info.name.match(/^.*(?=::|[./])/s)?.[0] ?? info.name);
      return this.#spareHues[hash(owner) % this.#spareHues.length] ?? BLUE;
    }
    const hue = this.#moduleHues.get(info.module) ?? this.#spareHues[this.#moduleHues.size];
    if (hue) this.#moduleHues.set(info.module, hue);
    return hue ?? SLATE;
  }

  /** @param {FunctionInfo} info */
  ofFunction(info) {
    let look = this.#looks.get(info);
    if (!look)
      this.#looks.set(info, (look = { hue: this.#hueOf(info), shade: hash(info.name) % 3 }));
    return boxColour(look.hue, look.shade);
  }

  /** @param {FunctionInfo} info */
  ofGroup(info) {
    return boxColour(this.#hueOf(info), 0);
  }
}
