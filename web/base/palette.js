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
  [/^Blocked on a lock$/, YELLOW],
  [/^Blocked on I\/O$/, MINT],
  [/^Blocked$/, SLATE],
  [/^(Idle|Sleeping)$/, GREY],
  [/^Other$/, SLATE],
];

/** @param {string} name */
const usualHue = (name) => USUAL_HUES.find(([form]) => form.test(name))?.[1];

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
  return Math.imul(sum ^ (sum >>> 15), 0x85ebca6b) >>> 16;
}

/** Behind black text. Shades from 0 to 2 set neighbours apart. @param {string} hue */
function boxColour(hue, shade = 1) {
  return mix(hue, theme.page, theme.isDark ? 0.1 + 0.06 * shade : 0.1 + 0.11 * shade);
}

export const BOX_TEXT = "#10141a";
export const fadedColour = () => mix(theme.page, theme.text, 0.09);
/** In a difference. @param {number} weight */
export const signColour = (weight) => shadeOf(weight < 0 ? BLUE : ORANGE, 1);
/** @param {string} name */
export const nameColour = (name) =>
  shadeOf(usualHue(name) ?? HUES[hash(name) % HUES.length] ?? GREY, 1);

/** A colour that a program chose, and one for text on it. @param {number} rgb */
export function givenColours(rgb) {
  const lightness = 0.299 * (rgb >> 16) + 0.587 * ((rgb >> 8) & 255) + 0.114 * (rgb & 255);
  return {
    box: `#${rgb.toString(16).padStart(6, "0")}`,
    text: lightness < 140 ? "#ffffff" : BOX_TEXT,
  };
}

/** @type {Record<string, string[]>} */
const shadesByHue = {};

/** @param {string} hue @param {number} shade */
function shadeOf(hue, shade) {
  return ((shadesByHue[hue] ??= [])[2 * shade + Number(theme.isDark)] ??= boxColour(hue, shade));
}

/**
 * `group` is what the hue stands for, or "" if nothing.
 * @typedef {{ group: string, hue: string, shade: number }} Look
 */

export class Palette {
  /** @type {Map<string, string>} */
  #moduleHues = new Map();
  #categoryHues;
  #spareHues;
  /** The category of most code. That says little, so its functions go by their modules. */
  #mainCategory;

  /** @param {string[]} categories */
  constructor(categories) {
    this.categories = categories;
    const usual = categories.map(usualHue);
    const spare = HUES.filter((hue) => !usual.includes(hue));
    this.#categoryHues = categories.map((name, at) => {
      if (categories.length === 1 && name === "Other") return BLUE;
      return usual[at] ?? spare.shift() ?? HUES[hash(name) % HUES.length] ?? SLATE;
    });
    const main = ["Native", "JavaScript", "Other"].find((name) => categories.includes(name));
    this.#mainCategory = categories.indexOf(main ?? "Native");
    const mainHue = main === "Other" ? BLUE : this.#categoryHues[this.#mainCategory];
    this.#spareHues = [...new Set([mainHue ?? BLUE, ...spare])];
  }

  /** For areas of a graph. @param {number} category */
  ofCategory(category) {
    const hue = this.#categoryHues[category] ?? SLATE;
    if (theme.isDark) return mix(hue, theme.page, hue === GREY ? 0.7 : 0.1);
    return mix(hue, "#000000", hue === GREY ? 0.05 : 0.1);
  }

  /** Modules get the spare hues in the order in which they are met. @param {FunctionInfo} info */
  #chooseHue({ kind, category, module, file, name }) {
    const group = this.categories[category] ?? "";
    const isMain = category === this.#mainCategory;
    if (kind === "state" && (isMain || group === "Other" || !group))
      return { group: "", hue: GREY };
    if (!isMain) return { group, hue: this.#categoryHues[category] ?? SLATE };
    if (!module && this.#moduleHues.size === 0) {
      const owner = file || (name.match(/^.*(?=::|[./])/s)?.[0] ?? name);
      return { group: "", hue: this.#spareHues[hash(owner) % this.#spareHues.length] ?? BLUE };
    }
    const hue = module && (this.#moduleHues.get(module) ?? this.#spareHues[this.#moduleHues.size]);
    if (!hue) return { group: "other modules", hue: SLATE };
    this.#moduleHues.set(module, hue);
    return { group: module, hue };
  }

  /** It is kept in `info`, as a WeakMap makes zooms stutter. @param {FunctionInfo & { look?: Look }} info */
  #lookOf(info) {
    if (!info.look) {
      const { group, hue } = this.#chooseHue(info);
      info.look = { group, hue, shade: hash(info.name) % 3 };
    }
    return info.look;
  }

  /** Gives the heaviest modules the first hues. @param {[FunctionInfo, number][]} weights */
  rankModules(weights) {
    if (this.#moduleHues.size === this.#spareHues.length) return;
    const modules = new Map();
    for (const [info, weight] of weights) {
      if (info.category !== this.#mainCategory || info.kind === "state" || !info.module) continue;
      modules.set(info.module, [info, Math.abs(weight) + (modules.get(info.module)?.[1] ?? 0)]);
    }
    for (const [info] of [...modules.values()].sort((a, b) => b[1] - a[1])) this.#lookOf(info);
  }

  /** @param {FunctionInfo} info */
  groupOf(info) {
    return this.#lookOf(info).group;
  }

  /** @param {FunctionInfo} info */
  ofFunction(info) {
    const { hue, shade } = this.#lookOf(info);
    return shadeOf(hue, shade);
  }

  /** @param {FunctionInfo} info */
  ofGroup(info) {
    return shadeOf(this.#lookOf(info).hue, 0);
  }
}
