"""sonde control, driven as an application would drive it."""

import os
import re
import shutil
import signal
import socket
import stat
from pathlib import Path

from loopback import ProfileStore, serve
from record_case import IS_ROOT, NOBODY, needs_root, needs_unprivileged_perf, wait_until, weight
from sonde_case import SONDE, TIMEOUT
from span_case import SpanCase, children_of, counts, is_gone


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


class ControlCase(SpanCase):
    def control(self, *options, **more):
        return self.start_talking(SONDE, "control", *options, **more)

    def files(self, folder="."):
        return sorted(path.name for path in (self.folder / folder).iterdir())

    def path_in(self, reply):
        self.assertRegex(reply, r"^OK /.*\.sonde$")
        return Path(reply[3:])

    def assert_complete(self, capture):
        result = self.sonde("report", capture)
        self.assertEqual(result.stderr, "")
        self.assertGreater(weight(self.stacks(capture), "warm_up"), 20)


class ProtocolTest(ControlCase):
    def begin(self, *options, **more):
        self.target, control = self.serve(), self.control(*options, **more)
        self.capture_path = self.path_in(self.ask(control, f"PID {self.target.pid}"))
        self.assertEqual(self.ask(self.target, "work"), "on")
        return control

    def test_shutdown_gives_the_capture_and_a_firefox_profile(self):
        control = self.begin("-o", "out", umask=0)
        capture, converted = self.ask(control, "SHUTDOWN").split(";")
        self.assertEqual(control.wait(TIMEOUT), 0)
        self.assertEqual(Path(capture), self.capture_path)
        self.assert_complete(capture)
        self.assertEqual(self.report(capture)["interval_ns"], 200_000)
        self.assertEqual(self.report(converted)["format"], "firefox")
        self.assertEqual(self.stacks(converted), self.stacks(capture))
        modes = [mode(path) for path in (self.folder / "out", capture, converted)]
        self.assertEqual((modes, len(self.files("out"))), ([0o700, 0o600, 0o600], 2))

    def test_bad_commands_get_a_reply_and_the_recording_goes_on(self):
        control = self.begin()
        for line, words in {
            "HELLO\x1b": r"unknown command 'HELLO\x1b'",
            "shutdown": "unknown command",
            "PID 1": "running already",
            "START again": "running already",
            "STOP now": "takes no argument",
            "PID": "needs a process's number",
            "PID -1": "needs a process's number",
            "PID 12x": "needs a process's number",
            "PID 99999999999999999999": "needs a process's number",
            "SYMBOLPATH": "needs a folder",
            "SYMBOLPATH nowhere": "nowhere",
            "START " + "x" * 100_000: "longer than",
            "STOP\0": "NUL",
        }.items():
            self.assertRegex(self.ask(control, line), f"^ERROR .*{re.escape(words)}")
        self.assertEqual(self.path_in(self.ask(control, "\nSTOP\r")), self.capture_path)
        self.assert_complete(self.capture_path)
        self.assertIn("ERROR no recording is running", self.ask(control, "STOP"))
        self.assertEqual((self.ask(control, "SHUTDOWN"), control.wait(TIMEOUT)), ("OK", 0))

    def test_a_target_that_ends_keeps_its_capture(self):
        control = self.begin()
        self.target.kill()
        self.target.wait()
        self.assertEqual(control.stdout.readline(), "LOG the recording has ended\n")
        self.assert_complete(self.path_in(self.ask(control, "STOP")))
        self.assertIn(f"ERROR process {self.target.pid} has ended", self.ask(control, "START a"))
        self.assertIn("ERROR no running process", self.ask(control, f"PID {self.target.pid}"))
        self.assertEqual(self.files(), [self.capture_path.name])

    @needs_root
    def test_a_reused_pid_is_not_recorded(self):
        script = f"""
            mkfifo in; sleep 100 & target=$!
            {SONDE} control -p $target <in >out & exec 3>in
            echo NOUPLOAD >&3; until grep -q OK out; do sleep 0.01; done; sleep 0.03
            kill $target; wait $target
            {self.spans} take $target
            printf 'START a\\nSHUTDOWN\\n' >&3; until [ $(grep -c OK out) = 2 ]; do sleep 0.01; done
        """
        self.run_tool("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script)
        self.assertIn("has ended, and another has its pid now", (self.folder / "out").read_text())
        self.assertEqual(self.files(), ["in", "out"])

    def test_names_become_safe_and_unique_and_nothing_leaks(self):
        target = self.serve()
        control = self.control("-p", target.pid, "-F", "100")
        (self.folder / "taken.json.gz").touch()
        long = "x" * 128
        names = ["a/b", "a b", "../../up", "-rf;$(é)", "taken", long, long + "1", long + "2"]
        stems, descriptors = [], set()
        for count, name in enumerate(names, 1):
            path = self.path_in(self.ask(control, f"START {name}"))
            self.ask(target, f"spans {count}")
            self.assertEqual(self.path_in(self.ask(control, "STOP")), path)
            report = self.report(path)
            self.assertEqual((report["facts"]["name"], counts(report)), (name, {"served": count}))
            self.assertEqual((path.parent, children_of(control.pid)), (self.folder.resolve(), []))
            stems.append(path.stem)
            descriptors.add(len(os.listdir(f"/proc/{control.pid}/fd")))
        self.assertEqual(stems[:6], ["a_b", "a_b-2", "_._.._up", "_rf______", "taken-2", long])
        self.assertRegex(f"{stems[6]} {stems[7]}", r"^(x{111}-[0-9a-f]{16} ?){2}$")
        self.assertEqual(len(descriptors), 1)

    def test_whatever_ends_it_the_capture_is_finished(self):
        for end in ("close", signal.SIGTERM, signal.SIGKILL):
            control = self.begin()
            (recorder,) = children_of(control.pid)
            control.stdin.close() if end == "close" else control.send_signal(end)
            self.assertEqual(control.wait(TIMEOUT), -9 if end == signal.SIGKILL else 0)
            wait_until(lambda: is_gone(recorder))
            self.assert_complete(self.capture_path)
        self.assertEqual(len(self.files()), 3)

    def test_a_killed_recorder_is_reported(self):
        control = self.begin()
        os.kill(children_of(control.pid)[0], signal.SIGKILL)
        reply = self.ask(control, "SHUTDOWN")
        self.assertRegex(reply, f"^ERROR the recorder ended early: Killed.*{self.capture_path}")
        self.assertEqual(control.wait(TIMEOUT), 1)

    def test_symbols_name_a_stripped_program(self):
        (self.folder / "symbols").mkdir()
        self.run_tool("objcopy", "--only-keep-debug", self.spans, "symbols/anything")
        self.spans = shutil.copy(self.spans, self.folder / "stripped")
        self.run_tool("strip", self.spans)
        control = self.begin()
        self.assertEqual(weight(self.stacks(self.path_in(self.ask(control, "STOP"))), "warm_up"), 0)
        self.path_in(self.ask(control, "START second"))
        self.ask(self.target, "work")
        self.assertEqual(self.ask(control, "SYMBOLPATH symbols"), "OK")
        for path in self.ask(control, "SHUTDOWN").split(";"):
            self.assertGreater(weight(self.stacks(path), "warm_up"), 20)
            self.assertEqual(mode(path), 0o600)

    def test_uploading_is_asked_for_and_can_be_cancelled_or_fail(self):
        self.environment["XDG_STATE_HOME"] = str(self.folder / "state")
        store = ProfileStore()
        server, broken = serve(self, store), serve(self, lambda _: (500, "oops"))
        fields = self.ask(self.begin("--upload", "--server", server.url), "SHUTDOWN").split(";")
        self.assertIn("warm_up", store.text(fields[2]))
        control = self.begin("--upload", "--server", server.url)
        self.assertEqual(self.ask(control, "NOUPLOAD"), "OK")
        self.assertEqual(self.ask(control, "SHUTDOWN").count(";"), 1)
        control = self.begin("--upload", "--server", server.url)
        control.stdin.close()
        self.assertEqual((control.wait(TIMEOUT), len(server.requests)), (0, 1))
        reply = self.ask(self.begin("--upload", "--server", broken.url), "SHUTDOWN")
        self.assertEqual([os.path.exists(path) for path in reply.split(";")], [True, True])
        self.assertRegex(self.log[-1], "^LOG the upload failed: .*500")

    def test_bad_options_are_refused(self):
        (self.folder / "file").touch()
        for status, words, *options in [
            (2, "not both", "--fd", "3", "--socket", "s"),
            (2, "--upload", "--server", "http://127.0.0.1:1"),
            (1, "descriptor 77", "--fd", "77"),
            (1, "exists already", "--socket", "file"),
            (1, "Not a directory", "-o", "file"),
            (1, "cannot hold", "-o", "a;b"),
        ]:
            self.assertIn(words, self.sonde("control", *options, status=status).stderr)
        self.assertIn("file", self.files())


class SocketTest(ControlCase):
    def converse(self, connection, pid):
        connection.sendall(f"PID {pid}\nNOUPLOAD\nSHUTDOWN\n".encode())
        with connection.makefile() as lines:
            replies = [line.strip() for line in lines if not line.startswith("LOG ")]
        self.assertEqual(replies[1:], ["OK", f"{replies[0][3:]};{replies[0][3:-6]}.json.gz"])

    def test_an_inherited_descriptor(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.control("--fd", theirs.fileno(), pass_fds=[theirs.fileno()])
            theirs.close()
            self.converse(ours, self.serve().pid)

    def listen(self):
        control = self.control("--socket", "s", umask=0)
        self.assertEqual(control.stdout.readline(), "LOG listening\n")
        return control

    def test_a_socket_is_private_and_is_removed(self):
        control = self.listen()
        self.assertEqual(mode(self.folder / "s") & 0o077, 0)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.folder / "s"))
            self.converse(connection, self.serve().pid)
        self.assertEqual(control.wait(TIMEOUT), 0)
        control = self.listen()
        control.terminate()
        self.assertEqual(control.wait(TIMEOUT), 0)
        self.assertNotIn("s", self.files())


class LibraryCallsTest(ControlCase):
    def check_calls(self, *wrapper):
        server = self.serve(*wrapper)
        self.assertEqual(self.ask(server, "stop"), "no recording is running")
        for name in ("case", "case-2"):
            self.assertEqual(self.ask(server, "start case"), "ok")
            self.assertEqual(self.ask(server, "start other"), "a recording is running already")
            for line in ("spans 3", "work", "fork"):
                self.assertEqual(self.ask(server, line), "on")
            self.assertEqual(self.ask(server, "stop"), f"{self.folder.resolve()}/{name}.sonde")
            self.assertEqual((self.ask(server, "cost"), children_of(server.pid)), ("free", []))
            self.assert_complete(f"{name}.sonde")
            report = self.report(f"{name}.sonde")
            self.assertEqual(counts(report), {"served": 3, "parent": 1, "forked": 20})
            self.assertEqual({row["name"] for row in report["processes"]}, {"spans"})

    def test_a_program_records_itself(self):
        self.check_calls()

    @needs_unprivileged_perf
    def test_without_root(self):
        self.check_calls(*(NOBODY if IS_ROOT else []))

    def test_a_program_that_dies_leaves_a_capture_and_nothing_else(self):
        server = self.serve()
        self.ask(server, "start crash")
        self.ask(server, "work")
        (helper,) = children_of(server.pid)
        processes = [helper, *children_of(helper)]
        server.kill()
        wait_until(lambda: all(map(is_gone, processes)))
        self.assertEqual(self.files(), ["crash.sonde"])
        self.assert_complete("crash.sonde")

    def test_failures_are_explained(self):
        self.environment["SONDE_CONTROL_OPTIONS"] = " -F  0"
        self.assertRegex(self.ask(self.serve(), "start a"), "^sonde: .*(-F|--frequency)")
        self.environment["SONDE"] = str(self.folder / "absent")
        self.assertRegex(self.ask(self.serve(), "start a"), r"^cannot run .*absent: No .*\$SONDE")
