// Rows of labelled boxes, as the flame graph and the time order draw them, with pointer and keys.
import { button, clamp, element, fill, onKeys, swatch } from "sonde/base/dom.js";
import { counted, formatLine } from "sonde/base/format.js";
import { fitLabel, textWidth } from "sonde/base/labels.js";
import { BOX_TEXT, fadedColour } from "sonde/base/palette.js";
import { Surface } from "sonde/base/surface.js";
import { theme } from "sonde/base/theme.js";
import { hideTooltip, showTooltip } from "sonde/base/tooltip.js";
import { showMenu } from "sonde/parts/actions.js";

/** @import { App, Target } from "sonde/app.js" */
/** @import { Child } from "sonde/base/dom.js" */

const ROW_HEIGHT = 20;
const PADDING = 4;
const NARROWEST_LABEL = 22;
const LEVELS_AT_ONCE = 32;
const CALLERS_IN_SIGHT = 2;
const MOST_IN_LEGEND = 9;

/**
 * @template {Target} Item
 * @typedef {object} Box
 * @property {Item} item
 * @property {number} level
 * @property {number} x
 * @property {number} width
 * @property {string} colour
 * @property {boolean} isFaded
 * @property {number} [matchedPart] From 0 to 1, drawn as a line along its foot.
 */

/**
 * @template {Target} Item
 * @typedef {object} BoxSource
 * @property {(width: number) => Box<Item>[]} layOut On each level, from left to right.
 * @property {(item: Item) => Child[]} describe Its figures, for the tooltip.
 * @property {(item: Item) => string} [note] Follows its name if there is room.
 * @property {(item: Item) => void} select
 * @property {(item: Item) => void} activate
 * @property {(item: Item) => boolean} isSelected
 * @property {() => void} onMove Called when other levels are in sight.
 */

/** How many levels to ask for, so that the window is full. @param {number} scrolled */
export function levelsInSight(scrolled) {
  const levels = Math.ceil((scrolled + innerHeight) / ROW_HEIGHT / LEVELS_AT_ONCE);
  return LEVELS_AT_ONCE * 2 ** Math.ceil(Math.log2(Math.max(levels, 1)));
}

/** @template {Target} Item */
export class Boxes {
  /** @type {Box<Item>[][]} */
  #levels = [];
  #outline = element("div", { className: "outline", hidden: true });
  /** @type {MouseEvent | null} */
  #pointer = null;
  #toTop = button("", () => this.surface.element.scrollTo(0, 0), { className: "above" });
  message = element("p", "empty");
  legend = element("div", "legend");

  /** @param {App} app @param {string} label @param {BoxSource<Item>} source */
  constructor(app, label, source) {
    this.app = app;
    this.source = source;
    this.surface = new Surface(() => this.#draw(), source.onMove);
    const { element: scroller, canvas, overlay } = this.surface;
    Object.assign(scroller, { tabIndex: 0, role: "application", ariaLabel: label });
    overlay.append(this.#outline, this.#toTop, this.message);
    canvas.onpointermove = (event) => this.#hover(event.buttons ? null : event);
    canvas.onpointerleave = () => this.#hover(null);
    scroller.oncontextmenu = (event) => {
      const item = (event.target === canvas ? this.#boxAt(event) : this.#cursor)?.item;
      if (!item?.id) return;
      event.preventDefault();
      source.select(item);
      showMenu(app, item, event.clientX, event.clientY);
    };
    onKeys(scroller, {
      ArrowLeft: () => this.#move(0, -1),
      ArrowRight: () => this.#move(0, 1),
      ArrowUp: () => this.#move(-1, 0),
      ArrowDown: () => this.#move(1, 0),
      Enter: () => this.#cursor && source.activate(this.#cursor.item),
    });
  }

  /** @param {number} count @param {boolean} hasMore Leaves room to scroll on, which asks for more. */
  setLevels(count, hasMore) {
    this.surface.setContentHeight((hasMore ? 2 * count : count + 1) * ROW_HEIGHT);
  }

  /** Scrolls if the level is not in the upper half of the view. @param {number} level */
  startAt(level) {
    const { element: scroller } = this.surface;
    const y = level * ROW_HEIGHT - scroller.scrollTop;
    if (y >= 0 && y < scroller.clientHeight / 2) return;
    const fits = level * ROW_HEIGHT < scroller.clientHeight / 2;
    scroller.scrollTop = fits ? 0 : (level - CALLERS_IN_SIGHT) * ROW_HEIGHT;
  }

  /** Names the colours of the heaviest groups. @param {[Target, number][]} weights */
  setLegend(weights) {
    const { palette } = this.app;
    const groups = new Map();
    for (const [{ info }, weight] of weights) {
      const name = palette.groupOf(info);
      if (!name) continue;
      if (!groups.has(name)) groups.set(name, { name, info, weight: 0 });
      groups.get(name).weight += Math.abs(weight);
    }
    const heaviest = [...groups.values()].sort((a, b) => b.weight - a.weight);
    const entries = heaviest
      .slice(0, MOST_IN_LEGEND)
      .map(({ name, info }) => element("span", "", swatch(palette.ofGroup(info)), name));
    fill(this.legend, ...entries);
  }

  /** @param {MouseEvent} event */
  click(event) {
    const item = this.#boxAt(event)?.item;
    if (!item) return;
    this.#hover(null);
    this.source.select(item);
    this.source.activate(item);
  }

  get #cursor() {
    return this.#levels.flat().find(({ item }) => this.source.isSelected(item));
  }

  /** @param {MouseEvent} event */
  #boxAt(event) {
    const { x, y } = this.surface.pointOf(event);
    const boxes = this.#levels[Math.floor(y / ROW_HEIGHT)];
    return boxes?.find((box) => x >= box.x && x < box.x + box.width);
  }

  /** @param {number} down @param {number} right */
  #move(down, right) {
    const from = this.#cursor;
    const boxes =
      this.#levels[from ? from.level + down : Math.ceil(this.surface.top / ROW_HEIGHT)] ?? [];
    let to = boxes[from ? boxes.indexOf(from) + right : 0];
    if (from && down !== 0) {
      /** @param {Box<Item>} box */
      const overlap = (box) =>
        Math.min(box.x + box.width, from.x + from.width) - Math.max(box.x, from.x);
      to = boxes.filter((box) => overlap(box) > 1e-6).sort((a, b) => overlap(b) - overlap(a))[0];
    }
    if (!to) return;
    this.#hover(null);
    this.source.select(to.item);
    this.surface.reveal((to.level - 1) * ROW_HEIGHT, (to.level + 2) * ROW_HEIGHT);
    this.surface.redraw();
  }

  /** @param {MouseEvent | null} event */
  #hover(event) {
    const box = event && this.#boxAt(event);
    this.#pointer = event;
    this.app.hovered = box?.item.id ? box.item : null;
    this.#outline.hidden = !box;
    if (!box) return hideTooltip();
    Object.assign(this.#outline.style, {
      translate: `${box.x}px ${box.level * ROW_HEIGHT - this.surface.top}px`,
      width: `${Math.max(box.width - 1, 2)}px`,
      height: `${ROW_HEIGHT - 1}px`,
    });
    const { info } = box.item;
    const category = this.app.profile.categories[info.category];
    showTooltip(event, [
      element("b", "name", info.name),
      ...this.source.describe(box.item),
      element("p", "faint", [category, info.module].filter(Boolean).join(" · ")),
      element("p", "faint", formatLine(info)),
    ]);
  }

  #draw() {
    const { surface } = this;
    this.#levels = [];
    for (const box of this.source.layOut(surface.width)) (this.#levels[box.level] ??= []).push(box);
    const first = Math.floor(surface.top / ROW_HEIGHT);
    const end = Math.ceil((surface.top + surface.height) / ROW_HEIGHT);
    this.#toTop.hidden = first === 0;
    this.#toTop.textContent = `↑ ${counted(first, "level")} above`;
    const faded = fadedColour();
    let colour = "";
    const boxes = this.#levels.slice(first, end).flat();
    for (const box of boxes) {
      const wanted = box.isFaded ? faded : box.colour;
      if (wanted !== colour) surface.context.fillStyle = colour = wanted;
      const gap = box.width > 3 ? 1 : 0;
      surface.fillRect(
        box.x,
        box.level * ROW_HEIGHT - surface.top,
        box.width - gap,
        ROW_HEIGHT - 1,
      );
    }
    for (const box of boxes) this.#decorate(box, box.level * ROW_HEIGHT - surface.top);
    if (this.#pointer) this.#hover(surface.canvas.matches(":hover") ? this.#pointer : null);
  }

  /** @param {Box<Item>} box @param {number} y */
  #decorate({ item, x, width, isFaded, matchedPart }, y) {
    const { surface } = this;
    const { context } = surface;
    if (matchedPart) {
      context.fillStyle = theme.accent;
      surface.fillRect(x, y + ROW_HEIGHT - 3, (width - 1) * clamp(matchedPart), 2);
    }
    if (width >= NARROWEST_LABEL) {
      const room = width - 2 * PADDING;
      const label = fitLabel(item.info.name, room);
      const baseline = surface.snap(y + ROW_HEIGHT / 2 + 0.5);
      context.fillStyle = isFaded ? theme.faint : BOX_TEXT;
      context.fillText(label, surface.snap(x + PADDING), baseline);
      const note = label === item.info.name && this.source.note?.(item);
      const noteStart = note ? textWidth(label) + 2 * PADDING : room;
      if (note && noteStart + textWidth(note) <= room) {
        context.globalAlpha = isFaded ? 1 : 0.7;
        context.fillText(note, surface.snap(x + PADDING + noteStart), baseline);
        context.globalAlpha = 1;
      }
    }
    const isSelected = this.source.isSelected(item);
    if (isSelected || item.id === this.app.state.function) {
      const line = isSelected ? 2 : 1;
      const [left, top] = [surface.snap(x) + line / 2, surface.snap(y) + line / 2];
      context.strokeStyle = isSelected ? theme.text : `${theme.text}80`;
      context.lineWidth = line;
      context.strokeRect(
        left,
        top,
        Math.max(Math.round(width) - 1 - line, 0),
        ROW_HEIGHT - 1 - line,
      );
    }
  }
}
