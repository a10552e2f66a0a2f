// Asks a server and a single file the same random queries: compare_backends.mjs HTML URL SEED
import { readFileSync } from "node:fs";
import { openBackend } from "sonde/backend/backend.js";

const [page, url, seed] = process.argv.slice(2);
const askFile = await openBackend(/id="sonde-data">([^<]+)/.exec(readFileSync(page, "utf8"))[1]);

async function askServer(name, query) {
  const body = JSON.stringify({ ...query, name });
  return (await fetch(`${url}query`, { method: "POST", body })).json();
}

let state = Number(seed) + 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
const below = (count) => Math.floor(random() * count);
const pick = (items) => items[below(items.length)];
const maybe = (value, chance = 0.3) => (random() < chance ? value : undefined);
const some = (items, most) => Array.from({ length: below(most + 1) }, () => pick(items));

function compare(ours, theirs, place) {
  if (typeof ours === "number" && typeof theirs === "number") {
    // The server rounds the timeline's buckets.
    const slack = /weights|matched\./.test(place) ? 1e-3 : 0;
    if (Math.abs(ours - theirs) <= slack + Math.abs(ours) * 1e-12) return;
  } else if (ours && theirs && typeof ours === "object") {
    for (const key of new Set([...Object.keys(ours), ...Object.keys(theirs)]))
      compare(ours[key], theirs[key], `${place}.${key}`);
    return;
  }
  if (ours !== theirs)
    throw new Error(`${place}: server ${JSON.stringify(ours)}, file ${JSON.stringify(theirs)}`);
}

async function check(name, query) {
  const answer = await askServer(name, query);
  compare(answer, await askFile(name, query), `${name} ${JSON.stringify(query)} `);
  return answer;
}

const profile = await check("profile", {});
const legend = (await check("functions", { limit: 100000 })).functions;
const functions = [...Object.keys(legend).map(Number), 99999];
const threads = [...profile.threads.map((thread) => thread.id), 99999];
const columns = (await check("samples", { limit: 1 })).columns;
const searches = Object.values(legend).flatMap((info) => [
  [...info.name]
    .slice(1, 3)
    .join("")
    .replace(/\ufffd/g, "")
    .toUpperCase(),
  `module:${info.module.replace(/\ufffd.*/s, "")}`,
]);

for (let round = 0; round < 40; round++) {
  const from = random() * profile.duration;
  const selection = {
    metric: maybe(below(profile.metrics.length + 1)),
    threads: maybe(some(threads, 4)),
    from: maybe(from),
    until: maybe(from + random() ** 4 * profile.duration),
    focus: maybe(some(functions, 2)),
    hide: maybe(some(functions, 3)),
    myCode: maybe(true),
    collapse: maybe(true),
    search: maybe(pick(searches), 0.4),
  };
  const ask = (name, query) => check(name, { ...selection, ...query });
  const paging = { offset: maybe(below(20)), limit: 50 };
  const width = pick([1, 7, 300]);
  const inverted = maybe(true, 0.5);
  const top = await ask("tree", { inverted, limit: 1, levels: below(4) });
  const path = [...top.function, ...some(functions, 1)].slice(0, below(4));
  await ask("tree", { inverted, path, least: maybe(0.02), limit: maybe(3), levels: maybe(2) });
  await ask("summary", { describe: some(functions, 2) });
  await ask("functions", { ...paging, sort: pick(["self", "total"]) });
  await ask("neighbours", { function: pick(functions) });
  await ask("timeline", { width, tracks: [[pick(threads)], threads], lanes: below(4) });
  await ask("counters", { width, counters: [...profile.counters.keys(), 99999] });
  await ask("chart", { width, thread: pick(threads), levels: maybe(3) });
  await ask("markers", { ...paging, sort: pick(["start", "duration"]) });
  await ask("samples", { ...paging, groupBy: some(columns, 2) });
}
