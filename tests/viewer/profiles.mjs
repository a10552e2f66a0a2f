// Profiles that several tests use.
import { sketched, written } from "./harness.mjs";

const LIBC = "/usr/lib/libc.so.6";

/** A sample for each millisecond, in phases of [milliseconds, stack]. */
function phases(start, ...parts) {
  const stacks = parts.flatMap(([length, stack]) => Array(length).fill(stack));
  return stacks.map((stack, at) => `1 at ${start + at} ${stack}`).join("\n");
}

export const shop = sketched(
  "shop.sonde",
  `thread 10 shop 10 shop
${phases(
  0,
  [300, "main@shop;parse@shop#10;next@shop#21"],
  [110, `main@shop;parse@shop#12;malloc@${LIBC}`],
  [240, "main@shop;render@shop;walk@shop;walk@shop;walk@shop"],
  [150, `main@shop;render@shop;malloc@${LIBC}`],
  [60, "main@shop;parse@shop#11"],
  [2, "main@shop;rare@shop;rarer@shop"],
)}
thread 10 shop 11 worker
${phases(200, [330, "serve@shop;compress@shop"], [70, `serve@shop;malloc@${LIBC}`])}
thread 20 cron 20 cron
${phases(500, [190, "tick@cron"])}`,
);

const event = (name, ph, ms, rest) => ({
  name,
  ph,
  ts: ms * 1000,
  cat: "app",
  pid: 1,
  tid: 1,
  ...rest,
});

/** Has markers and a counter beside its samples. */
export const trace = written(
  "trace.json",
  JSON.stringify({
    traceEvents: [
      event("thread_name", "M", 0, { args: { name: "main" } }),
      event("Profile", "P", 0, { id: "1", args: { data: { startTime: 0 } } }),
      event("ProfileChunk", "P", 1000, {
        id: "1",
        args: {
          data: {
            cpuProfile: {
              nodes: ["(root)", "load", "paint"].map((functionName, at) => ({
                id: at + 1,
                parent: at ? 1 : undefined,
                callFrame: { functionName, url: "app.js" },
              })),
              samples: Array.from({ length: 1000 }, (_, at) => (at < 400 ? 2 : 3)),
            },
            timeDeltas: [0, ...Array(999).fill(1000)],
          },
        },
      }),
      event("Loading", "X", 100, { dur: 200_000, args: { url: "/cart" } }),
      event("Painting", "X", 350, { dur: 500_000, args: { color: "#123456" } }),
      event("Clicked", "I", 900),
      event("Heap", "C", 0, { args: { used: 1000 } }),
      event("Heap", "C", 500, { args: { used: 7000 } }),
    ],
  }),
);
