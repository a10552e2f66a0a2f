// A canvas that fills a scrolling element, and has one pixel for each of the screen's.
import { element } from "sonde/base/dom.js";
import { FONT } from "sonde/base/labels.js";
import { onThemeChange } from "sonde/base/theme.js";

export class Surface {
  canvas = element("canvas");
  /** Stays in place over the canvas. */
  overlay = element("div", "overlay", this.canvas);
  #content = element("div", "", this.overlay);
  element = element("div", "surface", this.#content);
  context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  width = 0;
  height = 0;
  /** How far it is scrolled. */
  top = 0;
  #ratio = devicePixelRatio;
  #frame = 0;
  #isPlaced = false;

  /** @param {() => void} draw @param {() => void} [onMove] Called when another part is in sight. */
  constructor(draw, onMove) {
    this.draw = draw;
    const moved = () => {
      const isBack = !this.#isPlaced;
      this.#isPlaced = this.element.isConnected;
      if (!this.element.isConnected) return;
      // An element that leaves the page forgets how far it was scrolled.
      if (isBack && this.element.scrollTop === 0) this.element.scrollTop = this.top;
      this.#measure();
      onMove?.();
      this.#paint();
    };
    new ResizeObserver(moved).observe(this.element);
    this.element.addEventListener("scroll", moved);
    onThemeChange(() => this.redraw());
    this.#watchRatio();
  }

  #watchRatio() {
    const changed = () => {
      this.#watchRatio();
      this.redraw();
    };
    const query = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
    query.addEventListener("change", changed, { once: true });
  }

  #measure() {
    this.width = this.element.clientWidth;
    this.height = this.element.clientHeight;
    this.top = this.element.scrollTop;
  }

  /** @param {number} height */
  setContentHeight(height) {
    this.#content.style.height = `${height}px`;
  }

  /** @param {number} top @param {number} bottom */
  reveal(top, bottom) {
    if (top < this.top) this.element.scrollTop = top;
    else if (bottom > this.top + this.height) this.element.scrollTop = bottom - this.height;
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    if (!this.#isPlaced || !this.element.isConnected) return;
    this.#measure();
    if (this.width === 0 || this.height === 0) return;
    const { canvas, context } = this;
    const ratio = (this.#ratio = devicePixelRatio);
    const [width, height] = [Math.floor(this.width * ratio), Math.floor(this.height * ratio)];
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { width: `${width / ratio}px`, height: `${height / ratio}px` });
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    context.font = FONT;
    context.textBaseline = "middle";
    this.draw();
  }

  /** The nearest edge between the screen's pixels. @param {number} position */
  snap(position) {
    return Math.round(position * this.#ratio) / this.#ratio;
  }

  /** With sharp edges, and at least a pixel wide. */
  fillRect(x = 0, y = 0, width = 0, height = 0) {
    const [left, top] = [this.snap(x), this.snap(y)];
    const snappedWidth = Math.max(this.snap(x + width) - left, 1 / this.#ratio);
    this.context.fillRect(left, top, snappedWidth, this.snap(y + height) - top);
  }

  /** Where an event is, with `y` from the top of the content. @param {MouseEvent} event */
  pointOf(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top + this.top };
  }
}
