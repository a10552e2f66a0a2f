// Measures a viewer in a new headless chromium, and prints the figures as JSON.
// Usage: node viewer_page.mjs (open SONDE FILE | use SONDE FILE | speedscope COMMAND FILE)
import { once } from "node:events";
import { createReadStream, existsSync, readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import { launchChromium, serve, untilSettled } from "../tests/support/viewer.mjs";

const ROUNDS = 40;

/** Runs in the page. Both viewers write their boxes' names on a canvas, and this sees the first. */
function watchForFlameGraph() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  window.flameGraph = new Promise((resolve) => {
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
      fillText.call(this, text, ...place);
      if (!/^[a-z]+[A-Z]|^\(anonymous/.test(text)) return;
      CanvasRenderingContext2D.prototype.fillText = fillText;
      requestAnimationFrame(() => resolve());
    };
  });
}

/**
 * Runs in the page. For each kind of gesture, the milliseconds that it took each time: for zoom and
 * hover, the page's work up to the end of the next frame; else until all answers are drawn.
 */
async function timeGestures(rounds) {
  const afterFrame = (onStart) =>
    new Promise((resolve) =>
      requestAnimationFrame(() => {
        onStart?.();
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve(performance.now());
        port2.postMessage(0);
      }),
    );
  const frameWork = async (act) => {
    let frameStart = 0;
    const frame = afterFrame(() => (frameStart = performance.now()));
    const start = performance.now();
    act();
    const handling = performance.now() - start;
    return handling + (await frame) - frameStart;
  };
  const untilDrawn = async (act) => {
    const start = performance.now();
    act();
    while (document.body.ariaBusy === "true") await new Promise((resolve) => setTimeout(resolve));
    return (await afterFrame()) - start;
  };
  const flame = document.querySelector("[role=application] canvas");
  const axis = document.querySelector("#timeline .axis canvas");
  const search = document.getElementById("search");
  const tooltip = document.getElementById("tooltip");
  const send = (target, type, part, y) => {
    const { left, top, width } = target.getBoundingClientRect();
    const place = { clientX: left + part * width, clientY: top + y, bubbles: true };
    target.dispatchEvent(new PointerEvent(type, place));
  };
  const hitsBox = (part, y) => {
    send(flame, "pointermove", part, y);
    return !tooltip.hidden;
  };
  const escape = () => new KeyboardEvent("keydown", { key: "Escape", bubbles: true });
  const type = (text) => Object.assign(search, { value: text }).dispatchEvent(new Event("input"));
  const words = "cart price route store view model query patch hydrate commit".split(" ");
  const times = { hover: [], zoom: [], range: [], search: [] };
  const measure = async (kind, clock, act) => {
    times[kind].push(await clock(act));
    await window.untilSettled();
  };
  for (let round = 0; round < rounds; round++) {
    const part = ((round * 0.618) % 1) * 0.5;
    const y = [110, 90, 70, 50, 30].slice(round % 5).find((y) => hitsBox(part, y));
    send(flame, "pointerleave", 0, 0);
    await measure("hover", frameWork, () => send(flame, "pointermove", part, y));
    await measure("zoom", frameWork, () => send(flame, "click", part, y));
    if (!location.hash.includes("path=")) throw new Error("the click did not zoom");
    await measure("zoom", frameWork, () => flame.dispatchEvent(escape()));
  }
  for (let round = 0; round < rounds; round++) {
    await measure("search", untilDrawn, () =>
      type(words[round % 10].slice(Math.floor(round / 10))),
    );
  }
  type("");
  await window.untilSettled();
  for (let round = 0; round < rounds; round++) {
    await measure("range", untilDrawn, () => {
      send(axis, "pointerdown", 0.2 + round / 150, 5);
      send(axis, "pointermove", 0.98 - round / 150, 5);
      send(axis, "pointerup", 0.98 - round / 150, 5);
    });
    if (!document.querySelector(".chip")) throw new Error("the drag chose no range");
  }
  return times;
}

/** speedscope's own page and the profile, from loopback as sonde's are. */
async function serveSpeedscope(command, profile) {
  const folder = join(realpathSync(command), "../../dist/release");
  const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
  const server = createServer(({ url }, response) => {
    const path = basename(url) === basename(profile) ? profile : join(folder, basename(url));
    if (!existsSync(path)) return response.writeHead(404).end();
    response.writeHead(200, { "Content-Type": types[extname(path)] ?? "application/octet-stream" });
    createReadStream(path).pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const base = `http://127.0.0.1:${server.address().port}`;
  const url = `${base}/index.html#view=left-heavy&profileURL=${base}/${basename(profile)}`;
  return { url, stop: () => server.close() };
}

/** The greatest resident memory that a tab's process has had. */
async function peakOfTab(browser) {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const peaks = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => readFileSync(`/proc/${id}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1]);
  return 1024 * Math.max(...peaks);
}

const [task, program, profile] = process.argv.slice(2);
const browser = await launchChromium();
let site;
try {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  await page.addInitScript(watchForFlameGraph);
  await page.addInitScript(`window.untilSettled = ${untilSettled}`);
  await page.waitForTimeout(1500); // A browser that has just started is busy with itself.
  const start = performance.now();
  site = await (task === "speedscope"
    ? serveSpeedscope(program, profile)
    : serve(program, [profile]));
  await page.goto(site.url, { waitUntil: "commit" });
  await page.evaluate(() => window.flameGraph);
  const seconds = (performance.now() - start) / 1000;
  if (task !== "speedscope") await page.evaluate(untilSettled);
  const gestures = task === "use" ? await page.evaluate(timeGestures, ROUNDS) : {};
  console.log(JSON.stringify({ seconds, peak_bytes: await peakOfTab(browser), ...gestures }));
} finally {
  await browser.close();
  await site?.stop();
}
