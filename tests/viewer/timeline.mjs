// The timeline, and how it filters the views.
import assert from "node:assert/strict";
import { count, share, viewerTest } from "./harness.mjs";
import { shop, trace } from "./profiles.mjs";

const option = (viewer, name) => viewer.page.getByRole("option", { name });
const totalOf = async (viewer) => (await viewer.text("#total")).split(" ")[0];

/** To a part of the time shown, in the row of that name. */
async function point(viewer, name, part, steps = 1) {
  const row = await option(viewer, name).boundingBox();
  const graphs = await viewer.page.locator(".veil").boundingBox();
  await viewer.page.mouse.move(graphs.x + part * graphs.width, row.y + 12, { steps });
  await viewer.settle();
}

async function drag(viewer, from, until) {
  await point(viewer, "worker", from);
  await viewer.page.mouse.down();
  await point(viewer, "worker", until, 8);
  await viewer.page.mouse.up();
  await viewer.settle();
}

viewerTest("tracks are grouped by process, and show CPU use", shop, async (viewer) => {
  const { threads, processes, total } = shop.report();
  const labels = await viewer.page.locator(".label").allInnerTexts();
  assert.deepEqual(labels, [
    "All processes\n100.0%",
    `shop (10)\n${share(processes[0].total, total)}`,
    ...threads.map(({ name, tid, total: own }) => `${name} (${tid})\n${share(own, total)}`),
  ]);
  await point(viewer, "All processes", 0.64);
  assert.match(await viewer.text("#tooltip"), / 300%$/);
  await point(viewer, "worker", 0.4);
  assert.match(await viewer.text("#tooltip"), / 100%$/);
  await point(viewer, "worker", 0.1);
  assert.doesNotMatch(await viewer.text("#tooltip"), /%/);
  await viewer.click(viewer.page.locator(".label .switch"));
  assert.equal(await option(viewer, "worker").count(), 0);
});

viewerTest("a dragged range filters every view, as one step for Back", shop, async (viewer) => {
  const check = async () => {
    const { from, until } = await viewer.state;
    const report = shop.report("--from", `${from}ns`, "--until", `${until}ns`);
    assert.equal(await totalOf(viewer), count(report.total));
    return { ...report, from: Number(from), until: Number(until) };
  };
  await drag(viewer, 0.5, 0.25);
  const first = await check();
  assert.ok(Math.abs(first.from / 862e6 - 0.25) < 0.005);
  assert.deepEqual((await viewer.levels())[1], ["main", "serve"]);
  await drag(viewer, 0.5, 0.75);
  const { from, until, functions, samples } = await check();
  assert.ok(Math.abs(from - first.from) <= 1 && until > first.until);
  await viewer.back();
  assert.equal(await totalOf(viewer), count(first.total));
  await viewer.page.goForward();
  await viewer.press("4");
  assert.equal((await viewer.rows("Functions"))[0][2], functions[0].name);
  await viewer.press("6");
  assert.match(await viewer.text("#view .heading"), new RegExp(` ${count(samples)} rows$`));
  await viewer.button("Zoom to range");
  const ticks = await viewer.labels(viewer.page.locator("#timeline .axis canvas"));
  assert.equal(ticks[0].text, "250 ms");
});

viewerTest("threads are picked by pointer and by key", shop, async (viewer) => {
  const totalFor = (...words) => count(shop.report(...words).total);
  await viewer.click(option(viewer, "worker"));
  assert.equal(await totalOf(viewer), totalFor("--thread", "worker"));
  await viewer.click(option(viewer, "cron"), { modifiers: ["Control"] });
  assert.equal(await totalOf(viewer), totalFor("--thread", "worker", "--thread", "cron"));
  assert.deepEqual((await viewer.levels())[1], ["serve", "tick"]);
  await viewer.press("Home", "ArrowDown", "Enter");
  assert.equal(await totalOf(viewer), totalFor("--pid", "10"));
  await viewer.press("Escape");
  assert.equal(await totalOf(viewer), totalFor());
});

viewerTest("markers and counters are drawn beside the samples", trace, async (viewer) => {
  const canvas = viewer.page.locator("[role=listbox] canvas");
  assert.match(await viewer.hover("Loading", canvas), /^Loading 200 ms from 100.000 ms.*\/cart/);
  const painted = await canvas.evaluate((element) => {
    const { data } = element.getContext("2d").getImageData(0, 0, element.width, element.height);
    return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xff563412).length;
  });
  assert.ok(painted > 1000, `${painted} pixels have the colour that a marker asked for`);
  await point(viewer, "Heap", 0.25);
  assert.match(await viewer.text("#tooltip"), /Level 1,000$/);
  await point(viewer, "Heap", 0.75);
  assert.match(await viewer.text("#tooltip"), /Level 7,000$/);
  await viewer.clickBox("Loading", {}, canvas);
  assert.deepEqual(await viewer.levels(), [["all"], ["load"]]);
});
