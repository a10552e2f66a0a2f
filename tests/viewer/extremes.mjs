// Profiles that are hostile, tiny, huge or incomplete.
import assert from "node:assert/strict";
import { count, sketched, viewerTest, written } from "./harness.mjs";
import { shop } from "./profiles.mjs";

/** The text of each view, by its tab's name. */
async function visitViews(viewer) {
  const texts = {};
  for (const tab of await viewer.page.getByRole("tab").all()) {
    await viewer.click(tab);
    assert.ok(await viewer.page.locator("#error").isHidden());
    const hasCanvas = await viewer.canvas.count();
    const labels = hasCanvas ? (await viewer.labels()).map(({ text }) => text) : [];
    texts[await tab.innerText()] = [await viewer.text("#view"), ...labels].join(" ");
    assert.doesNotMatch(await viewer.text("body"), /NaN|undefined|Infinity|\bnull\b/);
  }
  return texts;
}

const MARKUP = "</script><img/src=x/onerror=alert(1)><!--";
const hostile = sketched(
  "hostile.sonde",
  `thread 1 <b>p 1 ${MARKUP}\n5 at 0 ${MARKUP}#3\n5 at 5 ${MARKUP}#3`,
);

viewerTest("names stay text", hostile, async (viewer) => {
  assert.ok((await viewer.hover(MARKUP)).startsWith(MARKUP));
  await viewer.press("f");
  assert.ok((await viewer.text("#scope")).includes(MARKUP));
  assert.ok((await viewer.text("#timeline")).includes(MARKUP));
  for (const [view, text] of Object.entries(await visitViews(viewer)))
    assert.ok(text.includes(MARKUP), view);
  assert.equal(await viewer.page.locator("img").count(), 0);
});

viewerTest(
  "views say when no sample is left",
  shop,
  { fragment: "#from=10&until=20" },
  async (viewer) => {
    const texts = await visitViews(viewer);
    delete texts["Time order"]; // The first sample still lasts there.
    for (const [view, text] of Object.entries(texts)) assert.match(text, /No samples/, view);
    await viewer.press("1", "x");
    assert.equal(await viewer.text("#total"), `${count(shop.report().total)} samples`);
  },
);

const empty = sketched("empty.sonde", "thread 1 app 1 app\nunseen kernel_hidden 500");

viewerTest("an empty profile says so, and why", empty, async (viewer) => {
  for (const [view, text] of Object.entries(await visitViews(viewer)))
    assert.match(text, /no samples/i, view);
  assert.match(await viewer.text("body"), /CPU time was not sampled/);
});

const single = sketched("single.sonde", "thread 1 app 1 app\n1 at 0 main#1;only#2");

viewerTest("one sample shows in every view", single, async (viewer) => {
  assert.equal(await viewer.text("#total"), "1 sample");
  for (const [view, text] of Object.entries(await visitViews(viewer)))
    assert.match(text, /only/, view);
});

const folded = written("plain.folded", "main;a 3\nmain;b 1\n");

viewerTest("without times or threads, nothing is invented", folded, async (viewer) => {
  assert.ok(await viewer.page.locator("#timeline").isHidden());
  const views = Object.keys(await visitViews(viewer));
  assert.deepEqual(views, ["Flame graph", "Call tree", "Functions", "Source", "Samples"]);
  assert.doesNotMatch(await viewer.text(".head"), /Time|Thread/);
});

const difference = written("difference.folded", "main;grew 60\nmain;shrank -30\nother 10\n");

viewerTest("losses get room beside gains", difference, async (viewer) => {
  assert.deepEqual(await viewer.levels(), [["all"], ["main", "other"], ["grew", "shrank"]]);
  assert.match(await viewer.hover("shrank"), /Total -75.0% \(-30 /);
  const { x } = (await viewer.labels()).find(({ text }) => text === "shrank");
  assert.ok(Math.abs(x / (await viewer.canvas.boundingBox()).width - 0.6) < 0.01);
  assert.match((await visitViews(viewer)).Functions, /-30 -75.0%/);
});

const frames = Array.from({ length: 10_000 }, (_, at) => `f${at}`).join(";");
const deep = sketched("deep.sonde", `thread 1 app 1 app\n1 at 0 ${frames}\n1 at 1 ${frames}`);

viewerTest("a stack of 10,000 frames can be scrolled to its end", deep, async (viewer) => {
  for (const key of ["2", "1"]) {
    await viewer.press(key);
    assert.ok((await viewer.labels()).length < 100);
    for (let round = 0; !(await viewer.levels()).flat().includes("f9999"); round++) {
      assert.ok(round < 10);
      await viewer.page.getByRole("application").evaluate((view) => (view.scrollTop = 1e9));
      await viewer.settle();
    }
  }
  await viewer.clickBox("f9999");
  assert.match(await viewer.text("#status"), /^f9999 Total 100.0%/);
  assert.match((await visitViews(viewer))["Call tree"], /f20 /);
});

const threads = Array.from(
  { length: 5000 },
  (_, at) => `thread 1 app ${at + 1} t\n1 at ${at} run;job${at % 7}`,
);
const crowd = sketched("crowd.sonde", threads.join("\n"));

viewerTest("5,000 threads scroll, and can be picked", crowd, async (viewer) => {
  assert.equal(await viewer.text("#total"), "5,000 samples");
  await viewer.press("t", "End", "Enter");
  assert.ok((await viewer.page.locator(".label").count()) < 20);
  assert.match(await viewer.text("#scope"), /^1 sample .* t \(5000\)/);
  assert.deepEqual(await viewer.levels(), [["all"], ["run"], [`job${4999 % 7}`]]);
  await viewer.press("Escape", "ArrowUp", "Space", "Home", "ArrowDown", "ArrowDown");
  await viewer.click(viewer.page.getByRole("option", { name: "t (4)" }), { modifiers: ["Shift"] });
  assert.match(await viewer.text("#scope"), /^3 samples .* 3 threads/);
});
