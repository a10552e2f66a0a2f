// The flame graph, merged and in time order.
import assert from "node:assert/strict";
import { count, share, sketched, viewerTest } from "./harness.mjs";
import { shop } from "./profiles.mjs";

const figure = (weight, whole) => `${share(weight, whole)} (${count(weight)} samples)`;

viewerTest("the flame graph opens first, with the report's figures", shop, async (viewer) => {
  const { tree, total } = shop.report("--tree");
  const wide = tree.filter((node) => node.total > total / 25);
  const expected = [["all"]];
  for (const { depth, name } of wide) (expected[depth + 1] ??= []).push(name);
  assert.deepEqual(await viewer.levels(), expected);
  for (const name of ["main", "parse", "next", "compress", "tick"]) {
    const node = tree.find((one) => one.name === name);
    const figures = `${name} Total ${figure(node.total, total)} Self ${figure(node.self, total)}`;
    assert.equal((await viewer.hover(name)).slice(0, figures.length), figures);
  }
  const xOf = async (name) => (await viewer.labels()).find(({ text }) => text === name).x;
  const { width } = await viewer.canvas.boundingBox();
  const expectedX = (width * tree[0].total) / total;
  assert.ok(Math.abs((await xOf("serve")) - (await xOf("main")) - expectedX) <= 1);
});

viewerTest("a zoom is undone by Back, and survives a reload", shop, async (viewer) => {
  const whole = await viewer.levels();
  const zoomed = [["all"], ["main"], ["parse"], ["next", "malloc"]];
  await viewer.clickBox("parse");
  assert.deepEqual(await viewer.levels(), zoomed);
  await viewer.reload();
  assert.deepEqual(await viewer.levels(), zoomed);
  await viewer.back();
  assert.deepEqual(await viewer.levels(), whole);
});

viewerTest("the keyboard walks and zooms the flame graph", shop, async (viewer) => {
  const { functions, total } = shop.report();
  await viewer.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
  const render = functions.find(({ name }) => name === "render");
  assert.ok(
    (await viewer.text("#status")).startsWith(`render Total ${figure(render.total, total)}`),
  );
  await viewer.press("Enter");
  assert.deepEqual((await viewer.levels())[2], ["render"]);
  await viewer.press("Escape");
  assert.deepEqual((await viewer.levels())[1], ["main", "serve", "tick"]);
});

viewerTest("the inverted flame graph starts from self time", shop, async (viewer) => {
  const { functions, total } = shop.report();
  await viewer.button("Invert");
  const hot = functions.filter(({ self }) => self > total / 25);
  assert.deepEqual((await viewer.levels())[1].sort(), hot.map(({ name }) => name).sort());
  const malloc = functions.find(({ name }) => name === "malloc");
  assert.ok((await viewer.hover("malloc")).includes(`Self ${figure(malloc.self, total)}`));
  await viewer.clickBox("malloc");
  assert.deepEqual((await viewer.levels())[2], ["render", "parse", "serve"]);
});

viewerTest("a search shows its share, and is one step for Back", shop, async (viewer) => {
  const { total } = shop.report();
  const matched = shop.report("--focus", "malloc").total;
  await viewer.search("MALL");
  assert.equal(await viewer.text("#matched"), `${share(matched, total)} match ${matched} samples`);
  assert.ok((await viewer.hover("serve")).includes(`Matched ${figure(70, total)}`));
  await viewer.back();
  assert.equal(await viewer.text("#matched"), "");
  assert.equal(await viewer.page.locator("#search").inputValue(), "");
});

viewerTest("functions are focused and hidden, and chips undo that", shop, async (viewer) => {
  const whole = await viewer.levels();
  await viewer.clickBox("render", { button: "right" });
  await viewer.click(viewer.page.getByRole("menuitem", { name: "Focus" }));
  const { total } = shop.report("--focus", "render");
  assert.ok((await viewer.text("#total")).startsWith(`${total} samples`));
  await viewer.hover("walk");
  await viewer.press("h");
  assert.deepEqual(await viewer.levels(), [["all"], ["render"], ["malloc"]]);
  const { functions } = shop.report("--focus", "render", "--hide", "walk");
  const { self } = functions.find(({ name }) => name === "render");
  assert.ok((await viewer.hover("render")).includes(`Self ${figure(self, total)}`));
  await viewer.reload();
  await viewer.button("Remove Focus render");
  await viewer.button("Remove Hidden walk");
  assert.deepEqual(await viewer.levels(), whole);
});

viewerTest("recursion collapses, and other people's code goes", shop, async (viewer) => {
  await viewer.press("r", "j");
  assert.deepEqual((await viewer.levels()).slice(3), [["next", "walk"]]);
  const { functions, total } = shop.report("--just-my-code");
  const { self } = functions.find(({ name }) => name === "parse");
  assert.ok((await viewer.hover("parse")).includes(`Self ${figure(self, total)}`));
});

viewerTest("time order shows calls as they came, and zooms the range", shop, async (viewer) => {
  await viewer.click(viewer.page.getByRole("tab", { name: "Time order" }));
  assert.deepEqual((await viewer.levels())[1], ["parse", "render", "parse"]);
  assert.match(await viewer.hover("render"), /Sampled 390 ms Between 410 ms and 800 ms/);
  await viewer.clickBox("render");
  assert.deepEqual((await viewer.levels()).slice(1, 3), [["render"], ["walk", "malloc"]]);
  const { total } = shop.report("--from", "410ms", "--until", "800ms");
  assert.ok((await viewer.text("#total")).startsWith(`${total} samples`));
  await viewer.press("[");
  assert.deepEqual((await viewer.levels())[1], ["parse", "render"]);
  await viewer.press("Escape");
  await viewer.click(viewer.page.getByRole("option", { name: "worker" }));
  assert.deepEqual(await viewer.levels(), [["serve"], ["compress", "malloc"]]);
});

const trunk = Array.from({ length: 100 }, (_, at) => `start${at}`).join(";");
const paused = Array.from({ length: 400 }, (_, at) => {
  const time = 3 * at + (at < 300 ? 0 : 200);
  return `1 at ${time} ${trunk};${at < 100 ? "read" : "write"}`;
});
const slow = sketched("slow.sonde", `thread 1 app 1 app\n${paused.join("\n")}`);

viewerTest("graphs open where stacks fork, and bridge short pauses", slow, async (viewer) => {
  assert.deepEqual((await viewer.levels()).slice(-2), [["start99"], ["write", "read"]]);
  await viewer.press("2");
  assert.deepEqual((await viewer.levels()).at(-1), ["read", "write", "write"]);
  assert.match(await viewer.hover("read"), /Sampled 100 ms Between 0 ms and 298 ms/);
  await viewer.press("1");
  await viewer.click(viewer.page.getByRole("button", { name: /levels above/ }));
  assert.deepEqual((await viewer.levels())[0], ["all"]);
});
