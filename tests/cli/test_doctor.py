"""sonde doctor says what sonde record then does."""

import json

from record_case import PARANOID, RecordCase, needs_root, needs_unprivileged_perf, weight
from sonde_case import SONDE


class DoctorTest(RecordCase):
    def doctor(self, *sonde, status=0):
        answer = json.loads(self.run_tool(*sonde, "doctor", "--json", status=status).stdout)
        self.assertEqual(answer["can_record"], status == 0)
        self.place = answer["place"]
        return {check["id"]: check for check in answer["checks"]}

    def assert_agrees_with_recordings(self, *sonde):
        checks = self.doctor(*sonde)
        works = {name for name, check in checks.items() if check["status"] == "ok"}
        both = '"$0" in_kernel 0.05; "$0" plain 0.02'
        stacks = self.record("sh", "-c", both, self.build(), sonde=sonde)
        self.assertEqual(
            weight(stacks, "vfs_read") > 0, {"kernel_frames", "kernel_names"} <= works, checks
        )
        for name, event in (("hardware_counters", "cycles"), ("tracepoints", "sched:sched_switch")):
            words = ["record", "-f", "-o", "a.sonde", "-e", event, "true"]
            self.run_tool(*sonde, *words, status=0 if name in works else 125)
        for name in works:
            self.assertEqual(set(checks[name]["fixes"].values()), {None})
        return checks

    @needs_root
    def test_as_root(self):
        self.assert_agrees_with_recordings(SONDE)

    @needs_unprivileged_perf
    def test_without_privileges(self):
        checks = self.assert_agrees_with_recordings(*self.unprivileged)
        self.assertEqual(checks["whole_machine"]["status"], "limited" if PARANOID > 0 else "ok")
        if PARANOID == 2:
            fixes = checks["kernel_frames"]["fixes"]
            self.assertIn("sudo sysctl kernel.perf_event_paranoid=1", fixes["host"])
            self.assertIn("--cap-add PERFMON --user root", fixes["docker"])
            self.assertIn("runAsUser: 0", fixes["kubernetes"])

    def test_a_filter_is_told_from_a_setting_even_if_it_kills(self):
        for flags in ("", "-DDENIAL=SECCOMP_RET_KILL_PROCESS"):
            no_perf = self.build(flags, "no_perf.c")
            checks = self.doctor(no_perf, SONDE)
            self.assertIn("--engine ptrace", checks["engine"]["detail"])
            self.assertEqual(checks["seccomp"]["detail"], "a seccomp filter denies perf_event_open")
            self.assertIn("seccomp", checks["perf_events"]["detail"])
            self.assertEqual(checks["kernel_frames"]["status"], "unavailable")
            self.assertEqual(checks["viewer"]["status"], "ok")
        no_perf = self.build_ptrace_denier()
        for place, fix in (("docker", "docker run --cap-add PERFMON"), ("kubernetes", "[PERFMON]")):
            text = self.run_tool(no_perf, SONDE, "doctor", "--for", place, status=1).stdout
            self.assertTrue(text.startswith("sonde cannot record"), text)
            self.assertIn(fix, text)

    @needs_unprivileged_perf
    def test_low_limits_come_with_their_fixes(self):
        checks = self.doctor("prlimit", "--nofile=1500", "--memlock=1000000", *self.unprivileged)
        for name in ("open_files", "locked_memory"):
            self.assertEqual(checks[name]["status"], "limited")
            self.assertIn("--ulimit", checks[name]["fixes"]["docker"])

    def test_a_library_that_cannot_be_loaded_is_named(self):
        (self.folder / "libmicrohttpd.so.12").write_text("not a library")
        self.environment["LD_LIBRARY_PATH"] = str(self.folder)
        viewer = self.doctor(SONDE)["viewer"]
        self.assertEqual(viewer["status"], "unavailable")
        self.assertIn("libmicrohttpd.so.12", viewer["detail"])

    def test_the_environment_tells_the_place_and_whether_downloads_are_on(self):
        self.assertEqual(self.doctor(SONDE)["debuginfod"]["status"], "limited")
        self.environment.update(KUBERNETES_SERVICE_HOST="127.0.0.1")
        self.environment.update(DEBUGINFOD_URLS="http://me:hunter2@127.0.0.1:1")
        checks = self.doctor(SONDE)
        self.assertEqual((self.place, checks["debuginfod"]["status"]), ("kubernetes", "ok"))
        self.assertNotIn("hunter2", json.dumps(checks))
