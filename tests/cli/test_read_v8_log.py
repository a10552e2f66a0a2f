"""Reads the log of a real `node --prof`, and compares it with node's own reading."""

import re
import shutil
import subprocess
import unittest
from collections import Counter

from sonde_case import SondeCase

PROGRAM = """
function hashLoop(n) {
  let h = 1; for (let i = 0; i < n; i++) h = (h * 31 + i) % 1000003; return h; }
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
for (let i = 0; i < 30; i++) {
  hashLoop(1e6); fib(28); JSON.stringify(new Array(5e4).fill({ i })); }
"""


@unittest.skipUnless(shutil.which("node"), "node is not installed")
class ReadV8Log(SondeCase):
    def node(self, *arguments):
        command = ["node", *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout

    def self_counts(self):
        counts = Counter()
        for row in self.report("v8.log")["functions"]:
            counts[row["name"]] += row["self"]
        return counts

    def setUp(self):
        super().setUp()
        (self.folder / "work.js").write_text(PROGRAM)
        self.node("--prof", "--no-logfile-per-isolate", "--logfile=v8.log", "work.js")

    def test_functions_have_the_ticks_that_node_gives_their_tiers(self):
        text = self.node("--prof-process", "v8.log").decode().partition("[Bottom up")[0]
        ours = self.self_counts()
        self.assertEqual(ours.total(), int(re.search(r"\((\d+) ticks", text)[1]))
        for name in ("hashLoop", "fib"):
            ticks = re.findall(rf"(?m)^ *(\d+) .*% +\w+: \W*(?:o\W+)?{name} ", text)
            self.assertEqual(ours[name], sum(map(int, ticks)), text)
        self.assertGreater(ours["hashLoop"] + ours["fib"], 10)

    def test_native_code_is_named_only_for_the_same_v8(self):
        self.assertTrue([name for name in self.self_counts() if name.startswith("v8::")])
        log = self.folder / "v8.log"
        log.write_bytes(log.read_bytes().replace(b"v8-version,", b"v8-version,9", 1))
        self.assertEqual([name for name in self.self_counts() if name.startswith("v8::")], [])
