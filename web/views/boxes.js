// Rows of labelled boxes, as the flame graph and the time order draw them, with pointer and keys.
import { button, clamp, element, onKeys, setText } from "sonde/base/dom.js";
import { counted, formatLine } from "sonde/base/format.js";
import { fitLabel, textWidth } from "sonde/base/labels.js";
import { BOX_TEXT, fadedColour } from "sonde/base/palette.js";
import { Surface } from "sonde/base/surface.js";
import { theme } from "sonde/base/theme.js";
import { hideTooltip, showTooltip } from "sonde/base/tooltip.js";
import { showMenu } from "sonde/parts/actions.js";
import { Strips } from "sonde/views/strips.js";

/** @import { App, Target } from "sonde/app.js" */
/** @import { Child } from "sonde/base/dom.js" */

/** Calls with this share of all say nothing about where time goes, so views start below them. */
export const TRUNK_SHARE = 0.9;

const ROW_HEIGHT = 20;
const PADDING = 4;
const NARROWEST_LABEL = 30;
const NARROWEST_MATCH = 0.25;
const LEVELS_AT_ONCE = 32;
const LONGEST_TRUNK = 512;
const CALLERS_IN_SIGHT = 2;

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
 * @property {(width: number, levels: number) => Box<Item>[]} layOut On each level, from left to
 *   right. Boxes below so many levels may be left out.
 * @property {(item: Item) => Child[]} describe Its figures, for the tooltip.
 * @property {(item: Item) => string} note Follows its name if there is room.
 * @property {(item: Item) => void} select
 * @property {(item: Item) => void} activate
 * @property {(item: Item) => boolean} isSelected
 * @property {() => void} onMove Called when `reach` may have changed.
 */

/** How many levels to ask for, so that the window is full. @param {number} scrolled */
export function levelsInSight(scrolled) {
  const levels = Math.ceil((scrolled + innerHeight) / ROW_HEIGHT / LEVELS_AT_ONCE);
  return LEVELS_AT_ONCE * 2 ** Math.ceil(Math.log2(Math.max(levels, 1)));
}

/** @template {Target} Item */
export class Boxes {
  #subject = "";
  /** While the end of the trunk is looked for, how far down. */
  #probed = 0;
  /** @type {Box<Item>[][]} */
  #levels = [];
  #outline = element("div", { className: "outline", hidden: true });
  /** @type {MouseEvent | null} */
  #pointer = null;
  #toTop = button("", () => this.surface.element.scrollTo(0, 0), { className: "above" });
  message = element("p", "empty");

  /** @param {App} app @param {string} label @param {BoxSource<Item>} source */
  constructor(app, label, source) {
    this.app = app;
    this.source = source;
    this.surface = new Surface(() => this.#draw(), source.onMove);
    this.fills = new Strips(this.surface);
    this.underlines = new Strips(this.surface);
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
      this.surface.redraw();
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

  /** How far down boxes are wanted. */
  get reach() {
    return Math.max(this.surface.top, this.#probed);
  }

  /**
   * Once for each subject, scrolls to where stacks fork.
   * @param {string} subject
   * @param {{ start: number, fork: number | null, levels: number, hasMoreLevels: boolean }} trunk
   */
  openAtFork(subject, { start, fork, levels, hasMoreLevels }) {
    if (subject === this.#subject) return;
    const goesOn = fork === null && hasMoreLevels && levels - start < LONGEST_TRUNK;
    if (goesOn) this.#probed = (levels - start) * ROW_HEIGHT;
    else this.#subject = subject;
    this.#startAt(fork ?? start);
    if (goesOn) this.source.onMove();
  }

  /** Scrolls if the level is not in the upper half of the view. @param {number} level */
  #startAt(level) {
    const { surface } = this;
    const half = (surface.height || surface.element.clientHeight) / 2;
    const y = level * ROW_HEIGHT;
    if (y >= surface.top && y < surface.top + half) return;
    surface.element.scrollTop = y < half ? 0 : y - CALLERS_IN_SIGHT * ROW_HEIGHT;
  }

  /** @param {MouseEvent} event */
  click(event) {
    const item = this.#boxAt(event)?.item;
    if (!item) return;
    this.#hover(null);
    this.source.activate(item);
    this.source.select(item);
    this.surface.redraw();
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
    const inSight = Math.ceil(this.surface.top / ROW_HEIGHT);
    const from = this.#cursor;
    const boxes = this.#levels[from ? from.level + down : inSight] ?? [];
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
    const first = Math.floor(surface.top / ROW_HEIGHT);
    const end = Math.ceil((surface.top + surface.height) / ROW_HEIGHT);
    this.#toTop.hidden = first === 0;
    setText(this.#toTop, `↑ ${counted(first, "level")} above`);
    this.#levels = [];
    for (const box of this.source.layOut(surface.width, end + 1))
      (this.#levels[box.level] ??= []).push(box);
    const inSight = this.#levels.slice(first, end);
    const faded = fadedColour();
    const { fills, underlines } = this;
    fills.clear(end - first);
    underlines.clear(end - first);
    inSight.forEach((boxes, line) => {
      for (const { x, width, colour, isFaded, matchedPart = 0 } of boxes) {
        const filled = width > 3 ? width - 1 : width;
        fills.fill(line, x, filled, isFaded ? faded : colour);
        const matched = filled * clamp(matchedPart);
        if (matched >= NARROWEST_MATCH) underlines.fill(line, x, matched, theme.accent);
      }
    });
    const top = first * ROW_HEIGHT - surface.top;
    fills.draw(top, ROW_HEIGHT, ROW_HEIGHT - 1);
    underlines.draw(top + ROW_HEIGHT - 3, ROW_HEIGHT, 2);
    const selected = this.app.state.function ?? 0;
    inSight.forEach((boxes, line) => {
      for (const box of boxes) {
        if (box.width >= NARROWEST_LABEL) this.#label(box, top + line * ROW_HEIGHT);
        if (box.item.id === selected) this.#frame(box, top + line * ROW_HEIGHT);
      }
    });
    if (this.#pointer) this.#hover(surface.canvas.matches(":hover") ? this.#pointer : null);
  }

  /** @param {Box<Item>} box @param {number} y */
  #label({ item, x, width, isFaded }, y) {
    const { surface } = this;
    const { context } = surface;
    const room = width - 2 * PADDING;
    const label = fitLabel(item.info.name, room);
    if (!label) return;
    const baseline = surface.snap(y + ROW_HEIGHT / 2 + 0.5);
    context.fillStyle = isFaded ? theme.faint : BOX_TEXT;
    context.fillText(label, surface.snap(x + PADDING), baseline);
    const note = label === item.info.name && this.source.note(item);
    const noteStart = note ? textWidth(label) + 2 * PADDING : room;
    if (!note || noteStart + textWidth(note) > room) return;
    if (!isFaded) context.fillStyle = `${BOX_TEXT}b8`;
    context.fillText(note, surface.snap(x + PADDING + noteStart), baseline);
  }

  /** Around the selected box, and thinly around others of its function. @param {Box<Item>} box */
  #frame({ item, x, width }, y = 0) {
    const { surface } = this;
    const { context } = surface;
    const isSelected = this.source.isSelected(item);
    if (!isSelected && !item.id) return;
    const line = isSelected ? 2 : 1;
    const [left, top] = [surface.snap(x) + line / 2, surface.snap(y) + line / 2];
    context.strokeStyle = isSelected ? theme.text : `${theme.text}80`;
    context.lineWidth = line;
    context.strokeRect(left, top, Math.max(Math.round(width) - 1 - line, 0), ROW_HEIGHT - 1 - line);
  }
}
