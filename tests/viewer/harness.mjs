// Runs each test of the page twice: through the server, and as a single file.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium, serve, untilSettled } from "../support/viewer.mjs";

const SONDE = resolve(process.env.SONDE ?? "build/sonde");
const BOX_HEIGHT = 20;
export const folder = mkdtempSync(join(tmpdir(), "sonde-viewer-"));
const browser = await launchChromium();
const tests = [];

const run = (program, words) =>
  execFileSync(program, words, { cwd: folder, stdio: "pipe", maxBuffer: 1e9 });
export const sonde = (...words) => run(SONDE, words).toString();

/** A profile that is made when it is first needed. `make` writes it to the path it is given. */
export function profile(name, make, options = []) {
  const path = join(folder, name);
  let isMade = false;
  return {
    options,
    get path() {
      if (!isMade) make(path);
      isMade = true;
      return path;
    },
    report(...words) {
      return JSON.parse(sonde("report", "--json", this.path, ...words));
    },
  };
}

export const written = (name, text) => profile(name, (path) => writeFileSync(path, text));

/** See tests/support/sketch.h. */
export const sketched = (name, sketch) =>
  profile(name, (path) => {
    writeFileSync(`${path}.txt`, sketch);
    run("sh", ["-c", '"$0" <"$1.txt" >"$1"', join(dirname(SONDE), "tests/write-sketch"), path]);
  });

export const count = (number) => number.toLocaleString("en-US");
export const share = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;

/** Runs in the page, and keeps the labels that each canvas shows now. */
function watchLabels() {
  const { clearRect, fillText } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    clearRect(x, y, width, height) {
      this.canvas.labels = (this.canvas.labels ?? []).filter((label) => label.x > x + width);
      clearRect.call(this, x, y, width, height);
    },
    fillText(text, x, y) {
      if (text) this.canvas.labels.push({ text, x, y });
      fillText.call(this, text, x, y);
    },
  });
}

/** The page, as a user works it. Each action waits for its effect. */
class Viewer {
  constructor(page, isFile) {
    this.page = page;
    this.isFile = isFile;
    this.canvas = page.locator("#view [role=application] canvas");
  }

  settle() {
    return this.page.evaluate(untilSettled);
  }

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
  }

  async click(locator, options) {
    await locator.click(options);
    await this.settle();
  }

  button(name) {
    return this.click(this.page.getByRole("button", { name, exact: true }));
  }

  async search(text) {
    await this.press("/");
    await this.page.keyboard.type(text);
    await this.press("Enter");
  }

  async back() {
    await this.page.goBack();
    await this.settle();
  }

  async reload() {
    await this.page.reload();
    await this.settle();
  }

  async text(selector) {
    return (await this.page.locator(selector).innerText()).replace(/\s+/g, " ").trim();
  }

  /** The address's fields. */
  get state() {
    return this.page.evaluate(() =>
      Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
    );
  }

  table(name) {
    return this.page.locator(`.table[aria-label="${name}"]`);
  }

  /** The texts of the cells in sight. */
  rows(name) {
    return this.table(name)
      .locator(".rows > *")
      .evaluateAll((rows) =>
        rows.map((row) =>
          [...row.children].map((cell) => cell.innerText.replace(/\s+/g, " ").trim()),
        ),
      );
  }

  labels(canvas = this.canvas) {
    return canvas.evaluate((element) =>
      (element.labels ?? []).sort((a, b) => a.y - b.y || a.x - b.x),
    );
  }

  /** The names on each level of boxes in sight, without their figures. */
  async levels() {
    const levels = [];
    for (const { text, y } of await this.labels())
      if (!/^-?[\d.,]+(%| .?s)/.test(text)) (levels[Math.floor(y / BOX_HEIGHT)] ??= []).push(text);
    return levels;
  }

  /** Moves the pointer to the first box of that name, and returns its tooltip. */
  async hover(name, canvas = this.canvas) {
    const label = (await this.labels(canvas)).find(({ text }) => text === name);
    assert.ok(label, `no box shows ${name}`);
    const { x, y } = await canvas.boundingBox();
    await this.page.mouse.move(x + label.x + 4, y + label.y);
    await this.settle();
    return this.text("#tooltip");
  }

  async clickBox(name, options, canvas = this.canvas) {
    await this.hover(name, canvas);
    await this.page.mouse.down(options);
    await this.page.mouse.up(options);
    await this.settle();
  }
}

const BACKENDS = {
  server: (source) => serve(SONDE, [source.path, ...source.options]),
  file: (source) => {
    sonde("convert", source.path, "-o", `${source.path}.html`, ...source.options);
    return { url: pathToFileURL(`${source.path}.html`).href, stop() {} };
  },
};
const opened = new Map();

const tabs = new Map();

/** Tests with the same options share a tab, since a new one takes a second. */
async function tabFor(options) {
  const key = JSON.stringify(options);
  if (!tabs.has(key)) {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
    await page.addInitScript(watchLabels);
    tabs.set(key, page);
  }
  return tabs.get(key);
}

async function visit(backend, source, { fragment = "", ...options }, body) {
  const key = `${backend} ${source.path}`;
  if (!opened.has(key)) opened.set(key, await BACKENDS[backend](source));
  const page = await tabFor(options);
  const problems = [];
  const onError = (error) => problems.push(error.message);
  const onMessage = (message) => message.type() === "error" && problems.push(message.text());
  page.on("pageerror", onError).on("console", onMessage);
  try {
    await page.goto(opened.get(key).url + fragment);
    const viewer = new Viewer(page, backend === "file");
    await viewer.settle();
    await body(viewer);
    assert.deepEqual(problems, []);
    assert.equal(await page.locator("#error").textContent(), "");
  } finally {
    page.off("pageerror", onError).off("console", onMessage);
    await page.mouse.move(0, 0);
    await page.evaluate(() => localStorage.clear());
    await page.goto("about:blank");
  }
}

/** `options` are those of a browser context, and `fragment` and `skip`. */
export function viewerTest(name, source, ...rest) {
  const body = rest.pop();
  const { skip = false, ...options } = rest[0] ?? {};
  for (const backend of Object.keys(BACKENDS)) {
    const check = () => visit(backend, source, options, body);
    tests.push([`${name} (${backend})`, { skip, timeout: 120_000 }, check]);
  }
}

/** Runs the tests whose names match. Node 18 has no hook for after the last test. */
export async function runTests(pattern) {
  await test("the viewer", async (suite) => {
    try {
      for (const one of tests) if (pattern.test(one[0])) await suite.test(...one);
    } finally {
      await browser.close();
      await Promise.all([...opened.values()].map(({ stop }) => stop()));
      rmSync(folder, { recursive: true });
    }
  });
}
