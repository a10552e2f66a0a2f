// Loads a profile with a viewer's own code in headless Chromium, and prints what that found.
// Usage: node browser.mjs (devtools FILE | speedscope FILE BUNDLE | cpupro FILE PAGE | svg FILE)
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

// These four run in the page.

async function inDevTools(text) {
  const file = JSON.parse(text);
  const countSamples = (model) =>
    model.samples.map((id) => model.nodeById(id).callFrame.functionName);
  if (!file.traceEvents) {
    const { CPUProfileDataModel } = await import("./models/cpu_profile/cpu_profile.js");
    return [{ samples: countSamples(new CPUProfileDataModel.CPUProfileDataModel(file)) }];
  }
  const Trace = await import("./models/trace/trace.js");
  const model = Trace.TraceModel.Model.createWithAllHandlers();
  await model.parse(file.traceEvents);
  const parsed = model.parsedTrace(0);
  const data = parsed.data ?? parsed;
  return Trace.Handlers.Threads.threadsInTrace(data).map(({ pid, tid, name, entries }) => {
    const profile = data.Samples.profilesInProcess.get(pid)?.get(tid)?.parsedProfile;
    return {
      pid,
      tid,
      name,
      samples: profile ? countSamples(profile) : [],
      drawn: entries.map((entry) => entry.callFrame?.functionName ?? entry.name),
      timings: data.UserTimings.performanceMeasures.map((measure) => measure.name),
    };
  });
}

async function inSpeedscope(text, name, bundle) {
  // The package exports nothing, so its importer is picked out of the bundle.
  const exposed = bundle.replace(
    /importProfileGroupFromText:\(\)=>([\w$]+)/,
    (_, id) => `importProfileGroupFromText:(window.importText=(...all)=>${id}(...all),()=>${id})`,
  );
  document.head.append(Object.assign(document.createElement("script"), { text: exposed }));
  await new Promise((resolve) => setTimeout(resolve));
  const group = await window.importText(name, text);
  return group.profiles.map((profile) => {
    const functions = [];
    profile.forEachFrame((frame) =>
      functions.push({ name: frame.name, self: frame.getSelfWeight() }),
    );
    return { name: profile.getName(), unit: profile.getWeightUnit(), functions };
  });
}

async function inCpupro(content, name) {
  const textOf = (node) =>
    node.nodeType === Node.TEXT_NODE
      ? node.data
      : [...(node.shadowRoot ?? node).childNodes]
          .filter((child) => !["SCRIPT", "STYLE"].includes(child.nodeName))
          .map(textOf)
          .join(" ");
  const until = async (find) => {
    while (!find()) await new Promise((resolve) => setTimeout(resolve, 50));
    return find();
  };
  const shows = (pattern) => textOf(document.body).replace(/\s+/g, " ").match(pattern)?.input;
  await until(() => shows(/open file/i));
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([content], name));
  for (const host of document.body.querySelectorAll("*")) {
    const container = host.shadowRoot?.querySelector(".discovery");
    container?.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }
  return until(() => shows(/total time call frame \d|error/i));
}

function inFlameGraph() {
  const shown = () =>
    Object.fromEntries(
      [...document.querySelectorAll("g")]
        .filter((group) => group.style.display !== "none")
        .map((group) => [
          group.querySelector("text").textContent,
          Math.round(group.querySelector("rect").getBBox().width),
        ]),
    );
  const press = (key) => document.dispatchEvent(new KeyboardEvent("keydown", { key }));
  const before = shown();
  [...document.querySelectorAll("g")].at(-1).dispatchEvent(new MouseEvent("click"));
  const zoomed = shown();
  window.prompt = () => "PA";
  press("/");
  const status = document.getElementById("search").textContent;
  press("Escape");
  return { before, zoomed, status, after: shown() };
}

function startChromium() {
  const flags = `--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --remote-debugging-port=0`;
  return spawn(
    "chromium",
    [
      ...flags.split(/\s+/),
      ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      `--user-data-dir=${mkdtempSync("chromium-")}`,
      "about:blank",
    ],
    { stdio: ["ignore", "ignore", "pipe"] },
  );
}

async function connect(chromium) {
  for await (const line of createInterface({ input: chromium.stderr })) {
    const url = line.match(/ws:\/\/\S+/)?.[0];
    if (!url) continue;
    const socket = new WebSocket(url);
    await once(socket, "open");
    return socket;
  }
  throw new Error("Chromium did not start");
}

function nextMessage(socket, isWanted) {
  return new Promise((resolve) =>
    socket.addEventListener("message", ({ data }) => {
      const message = JSON.parse(data);
      if (isWanted(message)) resolve(message);
    }),
  );
}

async function runInPage(socket, url, task, ...inputs) {
  let lastId = 0;
  const send = async (method, params, sessionId) => {
    const id = ++lastId;
    socket.send(JSON.stringify({ id, method, params, sessionId }));
    const { result, error } = await nextMessage(socket, (message) => message.id === id);
    if (error || result.exceptionDetails) throw new Error(JSON.stringify(error ?? result));
    return result;
  };
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
  await send("Page.enable", {}, sessionId);
  const loaded = nextMessage(socket, (message) => message.method === "Page.loadEventFired");
  await send("Page.navigate", { url }, sessionId);
  await loaded;
  const expression = `(${task})(...${JSON.stringify(inputs)})`;
  const options = { expression, awaitPromise: true, returnByValue: true };
  return (await send("Runtime.evaluate", options, sessionId)).result.value;
}

const [viewer, path, bundle] = process.argv.slice(2);
const read = (name) => readFileSync(name, "utf8");
const chromium = startChromium();
const ended = once(chromium, "exit");
// A viewer that hangs must not leave the browser behind.
setTimeout(() => chromium.kill(), 100_000).unref();
try {
  const socket = await connect(chromium);
  const devTools = `http://${new URL(socket.url).host}/devtools/trace_app.html`;
  const tasks = {
    devtools: () => runInPage(socket, devTools, inDevTools, read(path)),
    speedscope: () => {
      const page = new URL("index.html", pathToFileURL(bundle)).href;
      return runInPage(socket, page, inSpeedscope, read(path), path, read(bundle));
    },
    svg: () => runInPage(socket, pathToFileURL(path).href, inFlameGraph),
    cpupro: () => runInPage(socket, pathToFileURL(bundle).href, inCpupro, read(path), path),
  };
  console.log(JSON.stringify(await tasks[viewer]()));
} finally {
  chromium.kill();
  await ended;
}
