// Fills thousands of boxes several times faster than fillRect does: each level is painted as one
// line of pixels, which is then stretched to its height.
import { element } from "sonde/base/dom.js";

/** @type {Map<string, number>} */
const pixels = new Map();

/** @param {string} colour As #rrggbb. */
function pixelOf(colour) {
  let pixel = pixels.get(colour);
  if (pixel === undefined) {
    const bytes = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    pixels.set(colour, (pixel = new Uint32Array(Uint8Array.of(...bytes, 255).buffer)[0] ?? 0));
  }
  return pixel;
}

export class Strips {
  #canvas = element("canvas");
  #context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
  #image = new ImageData(1, 1);
  #pixels = new Uint32Array(1);
  #width = 1;
  #ratio = 1;
  #usedLines = 0;

  /** @param {import("sonde/base/surface.js").Surface} surface */
  constructor(surface) {
    this.surface = surface;
  }

  /** @param {number} height In lines. */
  clear(height) {
    const { width } = this.surface.canvas;
    if (width !== this.#width || height > this.#image.height) {
      Object.assign(this.#canvas, { width, height });
      this.#image = new ImageData(width, height);
      this.#pixels = new Uint32Array(this.#image.data.buffer);
    }
    this.#pixels.fill(0);
    this.#width = width;
    this.#ratio = devicePixelRatio;
    this.#usedLines = 0;
  }

  /** At least a pixel is filled. */
  fill(line = 0, x = 0, width = 0, colour = "") {
    const left = Math.min(Math.round(x * this.#ratio), this.#width - 1);
    const right = Math.min(Math.max(Math.round((x + width) * this.#ratio), left + 1), this.#width);
    const start = line * this.#width;
    this.#pixels.fill(pixelOf(colour), start + left, start + right);
    this.#usedLines = Math.max(this.#usedLines, line + 1);
  }

  /** Draws the first line at `top`, and the others `step` apart. */
  draw(top = 0, step = 0, height = 0) {
    if (this.#usedLines === 0) return;
    const { context } = this.surface;
    const width = this.#width;
    this.#context.putImageData(this.#image, 0, 0);
    context.save();
    context.resetTransform();
    context.imageSmoothingEnabled = false;
    for (let line = 0; line < this.#usedLines; line++) {
      const y = Math.round((top + line * step) * this.#ratio);
      const bottom = Math.round((top + line * step + height) * this.#ratio);
      context.drawImage(this.#canvas, 0, line, width, 1, 0, y, width, bottom - y);
    }
    context.restore();
  }
}
