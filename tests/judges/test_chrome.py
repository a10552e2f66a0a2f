"""DevTools, speedscope and cpupro must find in our files what sonde reports, and node's own
profiles must be read."""

import json
import shutil
from collections import Counter
from pathlib import Path

from judge_case import JudgeCase, by_name

STACKS = "30 main;parse\n20 main;render;paint\n5 main\n"
SELF = {"parse": 30, "paint": 20, "main": 5}
SCRIPT = """
function größe() { let sum = 0; for (let i = 0; i < 1e6; i++) sum += Math.sqrt(i); return sum; }
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 2e5; ) größe();
"""


class ChromeTest(JudgeCase):
    def speedscope_folder(self):
        self.require("speedscope")
        return Path(shutil.which("speedscope")).resolve().parents[1] / "dist/release"

    def in_speedscope(self, name):
        (bundle,) = self.speedscope_folder().glob("speedscope-*.js")
        return self.in_browser("speedscope", name, bundle)

    def converted(self, source, name):
        self.sonde("convert", source, "-o", name)
        return name

    def test_devtools_loads_a_cpuprofile(self):
        name = self.converted(self.capture(STACKS), "a.cpuprofile")
        (thread,) = self.in_browser("devtools", name)
        self.assertEqual(Counter(thread["samples"]), SELF)

    def test_devtools_draws_every_thread_of_a_recording(self):
        capture = self.recording()
        report = self.report(capture)
        threads = self.in_browser("devtools", self.converted(capture, "a.trace.json"))
        self.assertEqual(
            {(thread["pid"], thread["tid"], thread["name"]) for thread in threads},
            {(thread["pid"], thread["tid"], thread["name"]) for thread in report["threads"]},
        )
        samples = Counter(name for thread in threads for name in thread["samples"])
        del samples["(idle)"], samples["(root)"]
        self.assertEqual(samples, by_name(report["functions"], "self"))
        self.assertIn("inlined_spin", [name for thread in threads for name in thread["drawn"]])

    def test_devtools_shows_spans_and_user_timings(self):
        self.converted(self.capture(STACKS), "plain.trace.json")
        events = json.loads((self.folder / "plain.trace.json").read_text())["traceEvents"]
        task = {"pid": events[-1]["pid"], "tid": events[-1]["tid"]}
        timing = task | {"name": "checkout", "cat": "blink.user_timing", "id": "0x7"}
        events += [timing | {"ph": "b", "ts": 100}, timing | {"ph": "e", "ts": 900}]
        events += [task | {"name": "Save", "cat": "app", "ph": "X", "ts": 60000, "dur": 50}]
        (self.folder / "in.json").write_text(json.dumps(events))
        (thread,) = self.in_browser("devtools", self.converted("in.json", "out.trace.json"))
        self.assertEqual(thread["timings"], ["checkout"])
        self.assertLessEqual({"Save", "main", "parse", "render", "paint"}, set(thread["drawn"]))

    def test_speedscope_loads_cpuprofiles_and_traces(self):
        for name in "a.cpuprofile", "a.trace.json":
            (profile,) = self.in_speedscope(self.converted(self.capture(STACKS), name))
            found = by_name(profile["functions"], "self")
            self.assertEqual(found.keys(), SELF.keys())
            for function, count in SELF.items():
                # It gives the last sample no time.
                self.assertAlmostEqual(found[function], count * 1000, delta=1000)

    def test_speedscope_loads_its_own_format(self):
        capture = self.random_capture(5)
        profiles = self.in_speedscope(self.converted(capture, "a.speedscope.json"))
        functions = [row for profile in profiles for row in profile["functions"]]
        self.assertEqual(
            by_name(functions, "self"), by_name(self.report(capture)["functions"], "self")
        )

    def test_speedscope_file_fits_the_schema(self):
        self.require("ajv")
        schema = self.speedscope_folder() / "file-format-schema.json"
        name = self.converted(self.random_capture(5), "a.speedscope.json")
        self.tool("ajv", "validate", "--strict=false", "-s", schema, "-d", name)

    def test_cpupro_shows_the_same_times(self):
        self.require("cpupro")
        name = self.converted(self.capture(STACKS), "a.cpuprofile")
        page = Path(shutil.which("cpupro")).resolve().parents[1] / "build/app.html"
        text = self.in_browser("cpupro", name, page)
        self.assertIn("Samples 55 ", text)
        self.assertIn("30.0 54.5% 30.0 54.5% (internals) parse", text)
        self.assertIn("5.0 9.1% 55.0 100% (internals) main", text)

    def test_profile_of_node_is_read(self):
        self.require("node")
        (self.folder / "job.js").write_text(SCRIPT, encoding="utf-8")
        self.tool("node", "--cpu-prof", "--cpu-prof-name=job.cpuprofile", "job.js")
        profile = json.loads((self.folder / "job.cpuprofile").read_bytes())
        names = {node["id"]: node["callFrame"]["functionName"] for node in profile["nodes"]}
        expected = Counter(names[node] or "(anonymous)" for node in profile["samples"])
        del expected["(root)"]
        functions = self.report("job.cpuprofile")["functions"]
        self.assertEqual(by_name(functions, "self"), expected)
        self.assertIn(("größe", "job.js"), [(row["name"], row["module"]) for row in functions])
