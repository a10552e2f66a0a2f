"""Sampling on other events than the clock, and the recorder's own statistics."""

import json

from record_case import RecordCase, needs_root, needs_unprivileged_perf, weight
from sonde_case import SONDE


class Events(RecordCase):
    def setUp(self):
        super().setUp()
        self.program = self.build(source="faults.c")

    def metrics(self):
        return {row["name"]: row for row in self.report("a.sonde")["metrics"]}

    def assert_faults(self, metric):
        stacks = self.stacks("a.sonde", "--metric", metric)
        # A period's rest may stay behind on each CPU, and lost samples stand for a period each.
        slack = 2000 + 101 * self.report("a.sonde")["quality"]["lost"]
        self.assertAlmostEqual(weight(stacks, "main;greedy"), 15000, delta=slack)
        self.assertAlmostEqual(weight(stacks, "main;modest"), 5000, delta=slack)
        self.assertAlmostEqual(self.metrics()[metric]["counted"], 20150, delta=150)

    def test_each_event_is_a_metric_and_the_clock_gives_the_samples(self):
        self.record("-e", "page-faults,cpu-clock", "-e", "minor-faults/period=97/u", self.program)
        self.assertEqual(list(self.metrics()), ["samples", "page-faults", "cpu", "minor-faults:u"])
        self.assert_faults("page-faults")
        self.assert_faults("minor-faults:u")
        cpu = self.report("a.sonde", "--metric", "cpu")
        self.assertEqual(self.report("a.sonde")["total"] * 500_000, cpu["total"])
        self.assertRegex(self.sonde("report", "a.sonde").stdout, r"Counted: 20,\d{3} page-faults")

    @needs_unprivileged_perf
    def test_page_faults_need_no_root(self):
        self.record("-e", "faults", self.program, sonde=self.unprivileged)
        self.assert_faults("page-faults")

    def test_totals_add_up_in_a_merge(self):
        self.record("-e", "page-faults", self.program)
        both = self.report("a.sonde", "a.sonde")["metrics"][1]
        self.assertEqual(both["counted"], 2 * self.metrics()["page-faults"]["counted"])

    @needs_root
    def test_a_tracepoint_gives_every_hit_with_its_stack(self):
        point = "syscalls:sys_enter_getppid"
        stacks = self.record("-e", point, "--buffer-size", "64M", self.program)
        self.assertEqual(weight(stacks, "main;ask"), 500)
        self.assertEqual(self.metrics()[point]["counted"], 500)

    def refusal(self, event, sonde=(SONDE,)):
        said = self.run_tool(*sonde, "record", "-e", event, "touch", "ran", status=125).stderr
        self.assertEqual([path.name for path in self.folder.iterdir()], [])
        return " ".join(said.split())

    def test_what_cannot_be_sampled_is_refused_before_the_command_runs(self):
        self.assertRegex(self.refusal("cycels"), "-e cycels: no event .* cpu-clock, .*page-faults")
        self.assertIn("period=10", self.refusal("page-faults/period=0/"))
        self.assertIn("given twice", self.refusal("faults,page-faults"))
        if "cycles" not in self.refusal("list"):
            self.assertRegex(self.refusal("cycles"), "cannot sample it .* page-faults")
            self.assertIn("-e r1a8: this machine cannot", self.refusal("r1a8"))

    @needs_root
    def test_an_unknown_tracepoint_lists_its_group(self):
        self.assertIn("sched_switch", self.refusal("sched:nothing"))

    @needs_root
    @needs_unprivileged_perf
    def test_an_event_that_would_silently_give_nothing_is_refused(self):
        if "context-switches" not in self.refusal("list", self.unprivileged):
            self.assertIn("only root may sample", self.refusal("cs", self.unprivileged))


class Statistics(RecordCase):
    def test_json_agrees_with_the_capture(self):
        self.record("--stats-file", "stats.json", self.build(), "plain", 0.1)
        stats, report = json.loads((self.folder / "stats.json").read_text()), self.report("a.sonde")
        for key in "samples", "quality", "metrics", "duration_ns":
            self.assertEqual(stats[key], report[key], key)
        self.assertEqual(stats["file_bytes"], (self.folder / "a.sonde").stat().st_size)
        times = stats["processing_ns"]
        self.assertTrue(0 < times["min"] <= min(times["median"], times["mean"]), times)
        self.assertLessEqual(max(times["median"], times["mean"]), times["max"])
        self.assertGreater(stats["recorder"]["peak_memory_bytes"], 1 << 20)
        self.assertGreater(stats["recorder"]["cpu_ns"], 0)

    def test_text_goes_to_standard_error_and_json_to_standard_output(self):
        said = self.sonde("record", "-q", "--stats", self.build(), "plain", 0.05)
        self.assertRegex(said.stderr, r"(?s)\d+ kept, \d+ lost.*mean .* median .*Missing mappings")
        busy = self.start_busy(self.build(), "plain", 60)
        said = self.sonde("record", "--json", "-p", busy.pid, "-d", "100ms")
        self.assertTrue((self.folder / json.loads(said.stdout)["file"]).exists())
        self.assertIn("--stats-file", self.sonde("record", "--json", "true", status=2).stderr)

    def test_the_buffer_size_has_limits(self):
        self.assertIn("not from", self.sonde("record", "--buffer-size=1K", "true", status=2).stderr)
        self.assertIn(
            "not a size", self.sonde("record", "--buffer-size=x", "true", status=2).stderr
        )
