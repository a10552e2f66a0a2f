// All tests of the page share one browser. Usage: node tests/viewer/run.mjs [NAME_PATTERN]
import "./flame.mjs";
import "./tables.mjs";
import "./timeline.mjs";
import "./page.mjs";
import "./extremes.mjs";
import { runTests } from "./harness.mjs";

await runTests(new RegExp(process.argv[2] ?? ""));
