// Starting chromium and `sonde view`, for the viewer's tests and its benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";

/** @param {string} name */
export function findOnPath(name) {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
  return candidates.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** It can reach loopback only. */
export async function launchChromium() {
  const { chromium } = await import("playwright-core");
  return chromium.launch({
    executablePath: findOnPath("chromium"),
    // Without a graphics card, drawing is faster than emulating one.
    args: [
      "--disable-gpu",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  });
}

/** @param {string} sonde @param {string[]} words */
export async function serve(sonde, words) {
  const server = spawn(sonde, ["view", "--no-open", ...words], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  let errors = "";
  server.stderr.on("data", (text) => (errors += text));
  const closed = once(server, "close");
  const stop = async () => {
    server.kill();
    const [status] = await closed;
    if (status) throw new Error(`sonde view ended with status ${status}: ${errors}`);
  };
  for await (const url of createInterface({ input: server.stdout })) return { url, stop };
  await stop();
  throw new Error(`sonde view printed no address: ${errors}`);
}

/** Runs in the page. Waits until no answer is due, and all is drawn. */
export async function untilSettled() {
  for (let quietFrames = 0; quietFrames < 3;) {
    await new Promise(requestAnimationFrame);
    quietFrames = document.body.ariaBusy === "false" ? quietFrames + 1 : 0;
  }
}
