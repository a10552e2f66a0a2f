"""A progress bar shows on a terminal while a read lasts, and leaves nothing behind."""

import os
import select
import subprocess

from sonde_case import SONDE, TIMEOUT, SondeCase

LINES = b"main;work 1\n" * 10000
ERASE = b"\r\x1b[K"


class ProgressTest(SondeCase):
    def test_bar_appears_during_a_slow_read_and_is_erased(self):
        controller, terminal = os.openpty()
        self.addCleanup(os.close, controller)
        self.addCleanup(os.close, terminal)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
        with subprocess.Popen([SONDE, "report", "-"], env=self.environment, **pipes) as reader:
            for _ in range(TIMEOUT * 10):
                reader.stdin.write(LINES)
                reader.stdin.flush()
                if select.select([controller], [], [], 0.1)[0]:
                    break
            report = reader.communicate(timeout=TIMEOUT)[0]
        shown = b""
        while select.select([controller], [], [], 0.2)[0]:
            shown += os.read(controller, 4096)
        self.assertRegex(shown, rb"reading standard input [\d.]+ [KM]iB")
        self.assertTrue(shown.endswith(ERASE), shown)
        self.assertNotIn(ERASE, report)
