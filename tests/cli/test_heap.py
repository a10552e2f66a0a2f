"""record --heap, on programs that allocate known amounts."""

import ctypes.util
import os
import shutil
import signal

from record_case import IS_ROOT, TRUNCATED, RecordCase, weight
from sonde_case import SONDE

MIB, PAGE = 1 << 20, 4096
EVERY = "--heap-interval=1"


class Heap(RecordCase):
    def measure(self, mode, *options, words=(), **more):
        program = self.build(source="heap.c")
        self.record("--heap", *options, "--", program, mode, *words, **more)

    def amounts(self, metric, *patterns, path="a.sonde"):
        stacks = self.stacks(path, "--metric", metric)
        return [weight(stacks, pattern) for pattern in patterns]

    def over_each_allocator(self, check):
        for name in ("c", "jemalloc", "tcmalloc_minimal"):
            with self.subTest(name):
                library = ctypes.util.find_library(name) or self.lack(f"lib{name} is missing")
                # A sanitized sonde could not start with it, so only the target gets it.
                check(["sh", "-c", f'LD_PRELOAD=$LD_PRELOAD:{library} exec "$@"', "sh"])

    def assert_exact(self):
        sites = [f"main;exact;{name}" for name in "each_kind leak spike grow punch move".split()]
        self.assertEqual(
            self.amounts("allocated", *sites, "reserve"),
            [126, 1000, 5 * MIB, 100100, 10 * PAGE, 101 * PAGE, 0],
        )
        self.assertEqual(self.amounts("allocations", *sites), [6, 1, 1, 2, 1, 2])
        self.assertEqual(self.amounts("leaked", *sites), [0, 1000, 0, 100000, 7 * PAGE, 100 * PAGE])
        self.assertEqual(self.amounts("peak", *sites), [0, 1000, 5 * MIB, 0, 0, 0])

    def test_every_allocation_is_exact_over_each_allocator(self):
        def check(wrapper):
            self.record("--heap", EVERY, "--", *wrapper, self.build(source="heap.c"), "exact")
            self.assert_exact()

        self.over_each_allocator(check)

    def test_needs_no_root_and_runs_with_wall(self):
        self.measure("exact", EVERY, "--wall", sonde=self.unprivileged)
        self.assert_exact()

    def test_runs_under_ptrace(self):
        self.measure("exact", EVERY, "--engine=ptrace")
        self.assert_exact()
        plugin = self.build("-shared -fPIC", "heap_new.cpp", "g++")
        self.measure("plugin", EVERY, "--engine=ptrace", words=[plugin])
        self.assertEqual(self.amounts("leaked", "main;plugin;main;use_new"), [1000])

    def test_stacks_end_at_the_caller(self):
        self.measure("exact", EVERY)
        stacks = self.stacks("a.sonde", "--metric=leaked")
        self.assertEqual([stack[:7] for stack in stacks if stack.endswith(";leak")], ["_start;"])

    def assert_new_counts_once(self):
        self.assertEqual(self.amounts("allocated", "use_new"), [8 + 16 + 256 + 1000])
        self.assertEqual(self.amounts("leaked", "use_new"), [1000])

    def test_new_counts_once_and_still_throws(self):
        def check(wrapper):
            self.record("--heap", EVERY, "--", *wrapper, self.build("", "heap_new.cpp", "g++"))
            self.assert_new_counts_once()

        self.over_each_allocator(check)

    def test_new_works_in_a_plugin_of_a_c_program(self):
        self.measure("plugin", EVERY, words=[self.build("-shared -fPIC", "heap_new.cpp", "g++")])
        self.assert_new_counts_once()

    def test_sampled_threads_are_unbiased(self):
        # Each bound is over five standard deviations.
        for options, leak_bound in (([], 0.35), (["--heap-interval=32K"], 0.1)):
            self.measure("threads", *options)
            (churned,) = self.amounts("allocated", "work;churn")
            (count,) = self.amounts("allocations", "work")
            leaked, wrongly = self.amounts("leaked", "work;leak", "churn")
            self.assertAlmostEqual(churned / (200000 * 10000), 1, delta=0.08)
            self.assertAlmostEqual(count / (200000 * 21), 1, delta=0.2)
            self.assertAlmostEqual(leaked / (200000 * 500), 1, delta=leak_bound)
            self.assertEqual(wrongly, 0)

    def test_each_process_has_its_own_leaks_through_fork_exec_and_kill(self):
        for engine in ("auto", "perf", "ptrace"):
            self.measure("family", EVERY, "--engine", engine)
            leaks = self.amounts("leaked", "family;leak", "in_child;leak", "main;killed;leak")
            self.assertEqual(leaks, [1000, 2000, 4000], engine)

    def test_deep_stacks_handlers_and_coroutines(self):
        self.measure("places", EVERY)
        stacks = self.stacks("a.sonde", "--metric=leaked")
        whole = {stack: n for stack, n in stacks.items() if not stack.startswith(TRUNCATED)}
        self.assertEqual(weight(whole, "main;places;(descend;){10001}leak"), 1000)
        self.assertEqual(weight(whole, "main;places;.*;handler;leak"), 2000)
        self.assertEqual(weight(stacks, "coroutine;leak"), 4000)

    def test_a_stalled_recorder_gives_a_loss_and_no_false_leak(self):
        self.measure("stall", EVERY, "--engine=perf", "--no-stops")
        report = self.report("a.sonde")
        self.assertIn("heap_overrun", [row["cause"] for row in report["quality"]["causes"]])
        self.assertEqual(report["heap"]["leaked"]["total"], 0)

    def test_the_target_outlives_a_killed_recorder(self):
        words = ["record", "--heap", EVERY, "--", self.build(source="heap.c"), "orphan"]
        self.assertEqual(self.run_tool(SONDE, *words, status=-signal.SIGKILL).stdout, "done\n")

    def test_a_damaged_buffer_is_reported(self):
        self.measure("scribble", EVERY)
        causes = self.report("a.sonde")["quality"]["causes"]
        self.assertIn("heap_damaged", [row["cause"] for row in causes])

    def test_summary_and_report_name_the_sites(self):
        words = ["record", "--heap", EVERY, "-oa.sonde", self.build(source="heap.c"), "exact"]
        summary = self.sonde(*words).stderr
        self.assertIn("--metric allocated", summary)
        self.assertNotIn("missed", summary)
        for text in (summary, self.sonde("report", "a.sonde").stdout):
            self.assertRegex(text, r"peak +5\.00 MiB +[\d.]+% churn")
        (counter,) = self.report("a.sonde")["counters"]
        self.assertEqual((counter["greatest"], counter["last"]), (5 * MIB + 1000, 0))
        leaked = self.report("a.sonde")["heap"]["leaked"]
        self.assertEqual(leaked["functions"][0], {"name": "move", "total": 100 * PAGE})

    def test_survives_export(self):
        self.measure("exact", EVERY)
        for kind in ("pprof", "firefox", "speedscope"):
            self.sonde("convert", "a.sonde", "--metric=leaked", "--to", kind, "-o", kind)
        for kind in ("firefox", "speedscope"):
            self.assertEqual(weight(self.stacks(kind), "exact;grow"), 100000, kind)
        self.assertEqual(self.amounts("leaked", "exact;grow", path="pprof"), [100000])
        self.assertEqual(self.amounts("peak", "spike", path="pprof"), [5 * MIB])

    def refusal(self, *words, status=125):
        return self.sonde("record", "--heap", *words, status=status).stderr

    def test_says_what_cannot_be_measured(self):
        static = self.build("-static", "heap_new.cpp", "g++")
        self.assertIn("statically linked", self.refusal(static))
        (self.folder / "old.s").write_text(".globl _start\n_start: hlt\n")
        self.run_tool("gcc", "-m32", "-nostdlib", "old.s", "-o", "old")
        self.assertIn("32-bit program", self.refusal("./old"))
        self.assertIn("missed 1 program", self.refusal("env", static, status=0))
        self.assertIn("needs a command", self.refusal("-p", os.getpid(), status=2))
        if IS_ROOT:
            program = shutil.copy(shutil.which("true"), self.folder)
            os.chown(program, 65534, 65534)
            os.chmod(program, 0o4755)
            self.assertIn("gains privileges", self.refusal(program))
