// What surrounds the views: metrics, flaws, themes, help and the address.
import assert from "node:assert/strict";
import { share, sketched, viewerTest } from "./harness.mjs";
import { shop } from "./profiles.mjs";

viewerTest("the metric can be switched", shop, async (viewer) => {
  await viewer.page.getByLabel("Metric").selectOption("cpu");
  await viewer.settle();
  const { functions, total } = shop.report("--metric", "cpu");
  assert.equal(await viewer.text("#total"), `${(total / 1e9).toFixed(2)} s`);
  const parse = functions.find(({ name }) => name === "parse");
  assert.ok((await viewer.hover("parse")).includes(`(${parse.total / 1e6} ms)`));
});

const flawed = sketched(
  "flawed.sonde",
  `thread 1 app 1 app
  lost ring_full 25
  problem libz.so.1 it is stripped
  60 main@app
  cut stack_too_deep
  15 deep@app
  25 main@app;?libz.so.1+0x10@libz.so.1`,
);

viewerTest("flaws are shown with their remedies", flawed, async (viewer) => {
  const { quality, samples } = flawed.report();
  const notice = await viewer.text("#notice");
  assert.ok(notice.includes(`${share(quality.lost, samples + quality.lost)} of samples were lost`));
  assert.ok(notice.includes(`${share(quality.truncated, samples)} of stacks are cut short`));
  assert.ok(notice.includes(`${share(quality.unnamed, samples)} of samples are in unnamed`));
  await viewer.button("Causes and remedies");
  const dialog = await viewer.text("dialog");
  assert.ok(quality.causes.some(({ remedy }) => remedy));
  for (const { meaning, remedy } of quality.causes)
    assert.ok(dialog.includes(meaning) && dialog.includes(remedy ?? ""), meaning);
});

viewerTest(
  "the theme follows the system, and canvases are sharp",
  shop,
  { colorScheme: "dark", deviceScaleFactor: 2 },
  async (viewer) => {
    const look = () =>
      viewer.canvas.evaluate((canvas) => ({
        density: canvas.width / canvas.getBoundingClientRect().width,
        page: getComputedStyle(document.body).backgroundColor,
        box: canvas.getContext("2d").getImageData(2, 2, 1, 1).data[0],
      }));
    const dark = await look();
    await viewer.press("d");
    const light = await look();
    assert.equal(dark.density, 2);
    assert.equal(light.page, "rgb(255, 255, 255)");
    assert.ok(dark.page !== light.page && dark.box < 64 && light.box > 192);
  },
);

viewerTest("help opens and closes, and a name can be copied", shop, async (viewer) => {
  await viewer.press("?");
  assert.match(await viewer.text("dialog"), /Collapse recursion/);
  await viewer.press("i", "Escape");
  assert.equal(await viewer.page.locator("dialog").count(), 0);
  assert.deepEqual(await viewer.state, {});
  await viewer.page.context().grantPermissions(["clipboard-write"]);
  await viewer.hover("compress");
  await viewer.press("y", "/", "Control+v");
  assert.equal(await viewer.page.locator("#search").inputValue(), "compress");
});

const nonsense = "#view=no&metric=9&threads=x,99999&from=1e9&focus=-1&path=7-2&zoom=5";

viewerTest("nonsense in the address is ignored", shop, { fragment: nonsense }, async (viewer) => {
  assert.deepEqual((await viewer.levels())[1], ["main", "serve", "tick"]);
});

viewerTest("a burst of keys asks little, and shows the last answer", shop, async (viewer) => {
  const asked = [];
  const onRequest = (request) => asked.push(request.postDataJSON());
  viewer.page.on("request", onRequest);
  await viewer.page.locator("#search").evaluate((box) => {
    for (const value of ["m", "ma", "mai", "main", "c", "co", "compress"])
      Object.assign(box, { value }).dispatchEvent(new Event("input"));
  });
  await viewer.settle();
  viewer.page.off("request", onRequest);
  const searches = asked.filter((query) => query?.name === "tree").map(({ search }) => search);
  assert.deepEqual(searches, viewer.isFile ? [] : ["m", "compress"]);
  const { total } = shop.report("--focus", "compress");
  assert.ok((await viewer.text("#matched")).endsWith(` ${total} samples`));
});
