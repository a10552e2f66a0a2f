// Runs speedscope's importer on a file, without a browser and without drawing.
// Usage: node speedscope_import.cjs SPEEDSCOPE_COMMAND FILE
const { readFileSync, readdirSync, realpathSync } = require("node:fs");
const { basename, join } = require("node:path");

const [command = "", path = ""] = process.argv.slice(2);
const folder = join(realpathSync(command), "../../dist/release");
const bundle = readdirSync(folder).find((name) => /^speedscope-.*\.js$/.test(name)) ?? "";

// The package exports nothing, so the bundle is cut off where its page starts, and its importer
// is handed out.
const source = readFileSync(join(folder, bundle), "utf8").replace(
  /([\w$]+)=(Promise\.resolve\(\)\.then\(\(\)=>\([\w$]+\(\),[\w$]+\)\));\1\.then\(/,
  "$1=$2;throw $1;$1.then(",
);

/** Stands for any part of a page. @type {any} */
const anything = new Proxy(function () {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => "" : anything),
  apply: () => anything,
  construct: () => anything,
});

/** @returns {Promise<{importProfilesFromArrayBuffer: Function}>} */
function loadImporter() {
  try {
    const run = new Function(
      "window",
      "document",
      "location",
      "localStorage",
      "matchMedia",
      source,
    );
    run(anything, anything, anything, anything, anything);
  } catch (thrown) {
    if (thrown instanceof Promise) return thrown;
    throw thrown;
  }
  throw new Error("this version of speedscope has no importer that can be found");
}

loadImporter().then(async (importer) => {
  const bytes = readFileSync(path);
  const group = await importer.importProfilesFromArrayBuffer(basename(path), bytes.buffer);
  if (!group?.profiles.length) throw new Error(`speedscope did not recognise ${path}`);
});
