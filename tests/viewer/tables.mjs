// The call tree, functions, source, samples and markers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { count, folder, profile, share, sonde, viewerTest, written } from "./harness.mjs";
import { shop, trace } from "./profiles.mjs";

const weight = (part, whole) => (part ? `${count(part)} ${share(part, whole)}` : "");
const firstColumns = (rows, length) => rows.map((row) => row.slice(0, length));

viewerTest(
  "the call tree opens to the report's",
  shop,
  { fragment: "#view=tree" },
  async (viewer) => {
    const { tree, total } = shop.report("--tree");
    const names = async () => (await viewer.rows("Call tree")).map((row) => row[2]);
    assert.ok((await names()).includes("next") && !(await names()).includes("rare"));
    const closed = viewer.table("Call tree").locator('[aria-expanded="false"] .switch');
    while (await closed.count()) await viewer.click(closed.first());
    assert.deepEqual(
      firstColumns(await viewer.rows("Call tree"), 3),
      tree.map((node) => [weight(node.total, total), weight(node.self, total), node.name]),
    );
    await viewer.press("Home", "ArrowRight", "ArrowLeft", "ArrowLeft", "ArrowLeft");
    assert.deepEqual(await names(), ["main", "serve", "compress", "malloc", "tick"]);
    await viewer.press("j");
    assert.deepEqual(await names(), ["main", "serve", "compress", "tick"]);
  },
);

viewerTest(
  "the inverted tree lists callers",
  shop,
  { fragment: "#view=tree&inverted" },
  async (viewer) => {
    const { callers, total } = shop.report("--callers", "malloc");
    await viewer.click(viewer.table("Call tree").getByText("malloc"));
    await viewer.press("*");
    const rows = firstColumns(await viewer.rows("Call tree"), 2);
    const at = rows.findIndex((row) => row[1] === "malloc");
    assert.deepEqual(
      rows.slice(at, at + callers.length),
      callers.map((node) => [weight(node.total, total), node.name]),
    );
  },
);

viewerTest("functions, callers and callees are the report's", shop, async (viewer) => {
  const { functions, total } = shop.report();
  await viewer.hover("malloc");
  await viewer.press("c");
  const rows = firstColumns(await viewer.rows("Functions"), 3);
  const expected = functions.map((one) => [
    weight(one.self, total),
    weight(one.total, total),
    one.name,
  ]);
  assert.deepEqual(
    rows.map(([self]) => self),
    expected.map(([self]) => self),
  );
  assert.deepEqual(rows.sort(), expected.sort());
  const [malloc, ...callers] = shop.report("--callers", "malloc").callers;
  assert.deepEqual(
    await viewer.rows("Callers"),
    callers
      .filter(({ depth }) => depth === 1)
      .map((one) => [weight(one.total, malloc.total), one.name]),
  );
  await viewer.click(viewer.table("Callers").getByText("parse"));
  await viewer.press("Enter");
  assert.deepEqual(await viewer.rows("Callees"), [
    [weight(300, 470), "next"],
    [weight(110, 470), "malloc"],
  ]);
  await viewer.button("Total");
  assert.equal((await viewer.rows("Functions"))[0][2], "main");
});

const many = written(
  "many.folded",
  Array.from({ length: 3000 }, (_, at) => `main;f${at} ${at + 1}\n`).join(""),
);

viewerTest(
  "long tables hold only the rows in sight",
  many,
  { fragment: "#view=functions" },
  async (viewer) => {
    await viewer.press("End", "ArrowUp");
    const rows = await viewer.rows("Functions");
    assert.ok(rows.length < 50);
    assert.deepEqual(
      rows.map((row) => row[2]),
      many
        .report()
        .functions.slice(-rows.length)
        .map(({ name }) => name),
    );
    assert.match(await viewer.text("#status"), /^f0 /);
    await viewer.press("3", "Home", "ArrowRight");
    for (let round = 0; round < 5; round++) await viewer.press("End");
    assert.equal((await viewer.rows("Call tree")).at(-1)[2], "f0");
    assert.equal(await viewer.table("Call tree").getAttribute("aria-rowcount"), "3002");
  },
);

viewerTest(
  "samples are listed and grouped",
  shop,
  { fragment: "#view=samples" },
  async (viewer) => {
    const { threads, total, samples } = shop.report();
    assert.match(await viewer.text("#view .heading"), new RegExp(` ${count(samples)} rows$`));
    await viewer.press("End");
    assert.equal((await viewer.rows("Samples")).at(-1)[0], "861.000 ms");
    assert.match(await viewer.text(".details"), /rarer rare main$/);
    await viewer.button("Thread");
    assert.deepEqual(
      await viewer.rows("Samples"),
      threads.map((thread) => [weight(thread.total, total), `${thread.name} (${thread.tid})`]),
    );
  },
);

viewerTest("markers are sorted and searched, and give a range", trace, async (viewer) => {
  await viewer.press("7");
  assert.deepEqual(firstColumns(await viewer.rows("Markers"), 3), [
    ["0.100000 s", "200 ms", "Loading"],
    ["0.350000 s", "500 ms", "Painting"],
    ["0.900000 s", "", "Clicked"],
  ]);
  await viewer.button("Duration");
  assert.equal((await viewer.rows("Markers"))[0][2], "Painting");
  await viewer.search("cart");
  await viewer.press("Home");
  assert.match(await viewer.text(".details"), /Loading.*url=\/cart/);
  await viewer.press("Enter");
  const { total } = trace.report("--from", "100ms", "--until", "300ms");
  assert.ok((await viewer.text("#total")).startsWith(`${total} samples`));
});

viewerTest("without the file, lines keep their figures", shop, async (viewer) => {
  await viewer.hover("parse");
  await viewer.press("s");
  const lines = shop.report("--by", "line").lines.filter(({ name }) => name === "parse");
  assert.deepEqual(
    firstColumns(await viewer.rows("Source"), 3),
    lines
      .sort((a, b) => a.line - b.line)
      .map(({ total, self, line }) => [weight(total, 470), weight(self, 470), String(line)]),
  );
});

const WORKLOAD = new URL("../judges/workload.c", import.meta.url);
const paranoia = Number(readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8"));
const skip = paranoia > 2 && process.getuid() !== 0 && "only root may use perf events here";
const sources = join(folder, "sources");

function record(path) {
  mkdirSync(sources, { recursive: true });
  copyFileSync(WORKLOAD, join(sources, "workload.c"));
  const flags = ["-O2", "-g", "-D_GNU_SOURCE", "-pthread"];
  execFileSync("cc", [...flags, "workload.c", "-o", `${path}.exe`], { cwd: sources });
  sonde("record", "-o", path, "--", `${path}.exe`);
}

const allowed = profile("allowed.sonde", record, ["--source", sources]);

viewerTest("source and instructions show where samples fell", allowed, { skip }, async (viewer) => {
  await viewer.hover("inlined_spin");
  await viewer.press("s", "n");
  const { lines, functions } = allowed.report("--by", "line");
  const { total } = functions.find(({ name }) => name === "inlined_spin");
  const text = readFileSync(WORKLOAD, "utf8").split("\n");
  const shown = (await viewer.rows("Source")).filter(([weight]) => weight);
  const expected = lines
    .filter(({ name }) => name === "inlined_spin")
    .sort((a, b) => a.line - b.line)
    .map((one) => [count(one.total), String(one.line), text[one.line - 1].trim()]);
  assert.deepEqual(
    shown.map(([weight, , line, source]) => [weight.split(" ")[0], line, source]),
    expected,
  );
  const instructions = await viewer.rows("Instructions");
  assert.ok(instructions.some((row) => /^add /.test(row[3])));
  assert.equal(
    instructions.reduce((sum, [weight]) => sum + (parseInt(weight) || 0), 0),
    total,
  );
  assert.ok(await viewer.table("Instructions").locator(".related").count());
});

viewerTest(
  "source is shown only once it is allowed",
  profile("private.sonde", record),
  { skip },
  async (viewer) => {
    await viewer.press("5");
    assert.doesNotMatch(await viewer.text("#view"), /sink \+= i/);
    const agree = viewer.page.getByRole("button", { name: /^Show .*workload\.c$/ });
    assert.equal(await agree.count(), viewer.isFile ? 0 : 1);
    if (viewer.isFile) return;
    await viewer.click(agree);
    assert.match(await viewer.text("#view"), /sink \+= i/);
  },
);
