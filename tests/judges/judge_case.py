"""Profiles to judge, and running the tools that judge them."""

import json
import subprocess
from collections import Counter
from pathlib import Path

from record_case import needs_perf
from sonde_case import SONDE, TIMEOUT, SondeCase

WORKER = 'wor"ker;\ufffd'


def by_name(rows, field):
    sums = Counter()
    for row in rows:
        sums[row["name"]] += row[field]
    # The report has a row for samples without frames, which the judges do not list.
    del sums["[no stack]"]
    return +sums


class JudgeCase(SondeCase):
    def in_browser(self, *arguments):
        self.require("node")
        self.require("chromium")
        if self.attempt("node", "--eval", "WebSocket").returncode != 0:
            self.lack("node is older than 22")
        self.environment["HOME"] = str(self.folder)
        return json.loads(self.tool("node", Path(__file__).with_name("browser.mjs"), *arguments))

    def attempt(self, *command):
        return subprocess.run(
            command, capture_output=True, cwd=self.folder, env=self.environment, timeout=TIMEOUT
        )

    def tool(self, *command):
        result = self.attempt(*command)
        self.assertEqual(result.returncode, 0, result.stderr + result.stdout)
        return result.stdout.decode()

    @needs_perf
    def recording(self):
        source = Path(__file__).with_name("workload.c")
        self.tool("cc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", source, "-o", "workload")
        self.sonde("record", "-o", "workload.sonde", "--", "./workload")
        return "workload.sonde"

    def random_capture(self, seed):
        """It uses every part of the model, and has hostile names."""
        command = [SONDE.parent / "tests/write-random", str(seed), "200"]
        (self.folder / "random.sonde").write_bytes(subprocess.check_output(command))
        return "random.sonde"
