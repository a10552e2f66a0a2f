"""go tool pprof must find the figures that sonde reports."""

import re
from pathlib import Path

from judge_case import WORKER, JudgeCase, by_name

TOP_ROW = re.compile(
    r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", re.M
)


class PprofTest(JudgeCase):
    def setUp(self):
        super().setUp()
        self.require("go")

    def convert(self, capture):
        self.sonde("convert", capture, "-o", "profile.pb.gz")
        return self.report(capture)

    def pprof(self, *options):
        return self.tool("go", "tool", "pprof", *options, "profile.pb.gz")

    def top(self, *options):
        text = self.pprof("-top", "-nodefraction=0", *options)
        return [
            {"name": name, "self": int(flat), "total": int(cumulative)}
            for flat, cumulative, name in TOP_ROW.findall(text)
        ]

    def test_recording_has_the_same_functions_threads_lines_and_build_id(self):
        report = self.convert(self.recording())
        top = self.top()
        self.assertEqual(by_name(top, "self"), by_name(report["functions"], "self"))
        # pprof merges functions of one name, such as libc's clock_gettime and the vDSO's.
        totals = by_name(top, "total")
        for name, total in by_name(report["functions"], "total").items():
            least = max(row["total"] for row in report["functions"] if row["name"] == name)
            self.assertTrue(least <= totals[name] <= total, name)
        self.assertIn("inlined_spin (inline)", self.pprof("-top"))
        self.assertRegex(self.pprof("-top", "-lines"), r"inlined_spin \S*workload\.c:(9|10)\b")
        self.assertIn(WORKER, self.pprof("-tags"))
        for thread in report["threads"]:
            rows = self.top(f"-tagfocus=tid={thread['tid']}")
            self.assertEqual(sum(row["self"] for row in rows), thread["samples"])
        build_id = re.search(r"Build ID: (\w+)", self.tool("readelf", "-n", "workload"))[1]
        self.assertIn(f"Build ID: {build_id}", self.pprof("-top"))

    def test_hostile_profile_keeps_every_metric_and_its_losses(self):
        capture = self.random_capture(5)
        self.convert(capture)
        raw = self.pprof("-raw")
        # Only newer versions of pprof keep samples without frames, so both sides leave them out.
        rows = re.findall(r"^((?: +\d+)+): \d", raw[: raw.index("\nLocations\n")], re.M)
        for column, metric in enumerate(["samples", "cpu"]):
            self.assertEqual(
                sum(int(row.split()[column]) for row in rows),
                by_name(self.report(capture, "--metric", metric)["functions"], "self").total(),
            )
        self.assertIn("the kernel's buffer was full", self.pprof("-comments"))

    def test_profile_from_a_go_program_reads_as_pprof_shows_it(self):
        self.tool("go", "run", Path(__file__).with_name("profiled.go"))
        functions = self.report("profile.pb.gz")["functions"]
        top = self.top("-sample_index=samples", "-symbolize=none")
        self.assertIn("main.main", by_name(top, "total"))
        for field in ["self", "total"]:
            self.assertEqual(by_name(functions, field), by_name(top, field))
