"""protoc must decode a trace to the samples that sonde reports."""

import os
import re
import subprocess
from pathlib import Path

from judge_case import JudgeCase


class PerfettoTest(JudgeCase):
    def decode(self, *options):
        self.require("protoc")
        capture = self.random_capture(5)
        self.sonde("convert", capture, "--metric", "samples", "-o", "trace.pftrace")
        with open(self.folder / "trace.pftrace", "rb") as trace:
            text = subprocess.check_output(["protoc", *options], stdin=trace, text=True)
        return text, self.report(capture, "--metric", "samples")["total"]

    def test_every_sample_is_a_packet_with_a_callstack(self):
        text, total = self.decode("--decode_raw")
        samples = re.findall(r"^  66 \{\n(?:    .*\n)*?    4: \d+$", text, re.M)
        self.assertEqual(len(samples), total)

    def test_schema_knows_every_field_and_stacks_are_defined_before_use(self):
        if not os.environ.get("SONDE_PERFETTO_PROTO"):
            self.skipTest("SONDE_PERFETTO_PROTO does not name perfetto_trace.proto")
        schema = Path(os.environ["SONDE_PERFETTO_PROTO"])
        text, total = self.decode("--decode=perfetto.protos.Trace", f"-I{schema.parent}", schema)
        self.assertIsNone(re.search(r"^ *\d+[: ].*", text, re.M))
        self.assertEqual(len(re.findall(r"tid: \d+\n +callstack_iid", text)), total)
        defined = set()
        for packet in text.split("\npacket {"):
            defined.update(re.findall(r"callstacks \{\s+iid: (\d+)", packet))
            self.assertLessEqual(set(re.findall(r"callstack_iid: (\d+)", packet)), defined)
        self.assertEqual(text.count("TYPE_SLICE_BEGIN"), text.count("TYPE_SLICE_END"))
        self.assertIn("double_counter_value", text)
