// Building elements. Strings always become text, never markup.

/** @typedef {Node | string | null | false | undefined} Child */

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Or just its classes.
 * @param {Child[]} children
 */
export function element(tag, properties = "", ...children) {
  const made = document.createElement(tag);
  if (typeof properties !== "string") Object.assign(made, properties);
  else if (properties) made.className = properties;
  made.append(...present(children));
  return made;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

/** Setting the same text again would lay the page out again. @param {Node} node */
export function setText(node, text = "") {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} label @param {() => void} act @param {Partial<HTMLButtonElement>} properties */
export function button(label, act, properties = {}) {
  return element("button", { type: "button", onclick: () => act(), ...properties }, label);
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element("i", "swatch");
  made.style.background = colour;
  return made;
}

/** Terms and their values. @param {[Child, Child][]} pairs */
export function definitions(pairs) {
  const items = pairs.flatMap(([term, value]) => [
    element("dt", "", term),
    element("dd", "", value),
  ]);
  return element("dl", "", ...items);
}

/** Puts a floating element beside a point, within the window. */
export function placeNear(/** @type {HTMLElement} */ floating, x = 0, y = 0, gap = 0) {
  const { width, height } = floating.getBoundingClientRect();
  const left = clamp(x + gap, 4, innerWidth - width - 4);
  const top = y + gap + height < innerHeight ? y + gap : Math.max(4, y - gap - height);
  floating.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}

/** `least` wins if the limits cross. */
export const clamp = (value = 0, least = 0, most = 1) => Math.max(least, Math.min(most, value));

/**
 * Runs the action for a key that is pressed without Ctrl, Alt or Meta. An action that returns
 * false leaves the key to others.
 * @param {HTMLElement} target
 * @param {Record<string, (event: KeyboardEvent) => unknown>} actions
 */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.altKey || event.metaKey || event.defaultPrevented) return;
    const action = actions[event.key];
    if (action && action(event) !== false) event.preventDefault();
  });
}

const DRAG_THRESHOLD = 4;

/**
 * Follows the pointer from a press until its release. One that hardly moves is a click.
 * @param {PointerEvent} press
 * @param {{ move: (event: PointerEvent) => void, end?: () => void, click?: () => void }} handlers
 */
export function followDrag(press, { move, end, click }) {
  if (press.button !== 0) return;
  const listening = new AbortController();
  const { signal } = listening;
  let isDrag = false;
  /** @param {PointerEvent} event */
  const moved = (event) => {
    const distance = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
    isDrag ||= distance >= DRAG_THRESHOLD;
    if (isDrag) move(event);
  };
  /** @param {PointerEvent} event */
  const released = (event) => {
    listening.abort();
    if (isDrag) end?.();
    else if (event.type === "pointerup") click?.();
  };
  addEventListener("pointermove", moved, { signal });
  addEventListener("pointerup", released, { signal });
  addEventListener("pointercancel", released, { signal });
}
