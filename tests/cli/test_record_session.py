"""How a recording starts and ends, and what the command and the output file see of it."""

import resource
import subprocess
import sys

from record_case import needs_perf
from sonde_case import SondeCase

BUSY = ["sh", "-c", "while :; do :; done"]


@needs_perf
class RecordSessionTest(SondeCase):
    def record(self, *command, flags=("-f",), **options):
        return self.sonde("record", "-o", "a.sonde", *flags, "--", *command, **options)

    def test_status_is_the_commands(self):
        self.record("sh", "-c", "exit 7", status=7)

    def test_command_that_cannot_start_leaves_no_file(self):
        (self.folder / "plain").write_text("text")
        for command, status in ("./absent", 127), ("./plain", 126):
            self.assertIn(command, self.record(command, status=status).stderr)
            self.assertFalse((self.folder / "a.sonde").exists())

    def test_usage_errors(self):
        self.sonde("record", status=2)
        self.record("true", flags=["--terminate"], status=2)
        self.record("true", flags=["-F", 100, "--period", "1ms"], status=2)

    def test_streams_reach_the_command(self):
        self.assertEqual(self.record("cat", stdin=None, input="a\nb").stdout, "a\nb")

    def test_command_inherits_what_it_would_without_sonde(self):
        def lower_limit():
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (200, hard))

        for command in (
            ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
            ["cat", "/proc/self/limits"],
            ["ls", "/proc/self/fd"],
            ["nice"],
        ):
            with self.subTest(command):
                alone = subprocess.check_output(
                    command, text=True, env=self.environment, preexec_fn=lower_limit
                )
                self.assertEqual(self.record(*command, preexec_fn=lower_limit).stdout, alone)

    def test_existing_file_is_replaced_only_by_force(self):
        path = self.folder / "a.sonde"
        path.write_bytes(b"precious")
        self.assertIn("--force", self.record("touch", "ran", flags=[], status=125).stderr)
        self.assertEqual(path.read_bytes(), b"precious")
        self.assertFalse((self.folder / "ran").exists())
        self.record("true")
        self.assertNotEqual(path.read_bytes(), b"precious")

    def test_default_names_do_not_collide(self):
        for _ in range(2):
            self.sonde("record", "true")
        self.assertEqual(len(list(self.folder.glob("true-*.sonde"))), 2)

    def test_terminate_ends_the_command(self):
        self.record(*BUSY, flags=["-F", 5000, "-d", "500ms", "--terminate"], status=143)
        self.assertTrue(self.stacks("a.sonde"))

    def test_missing_pid(self):
        self.assertIn("2147483647", self.sonde("record", "-p", 2**31 - 1, status=1).stderr)

    def record_with_room(self, size):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        script = "import time\nwhile time.process_time() < 0.2: pass\nprint('done')"
        result = self.record(
            sys.executable, "-c", script, flags=["-F", 10000], preexec_fn=limit_files, status=125
        )
        self.assertIn("a.sonde: cannot write", result.stderr)
        return result

    def test_disk_that_fills_leaves_the_command_unharmed(self):
        self.assertEqual(self.record_with_room(2048).stdout, "done\n")

    def test_disk_that_is_full_already_starts_nothing(self):
        self.assertEqual(self.record_with_room(16).stdout, "")
        self.assertFalse((self.folder / "a.sonde").exists())
