"""What a program says through libsonde reaches the capture, however it is recorded."""

import json
import re
import signal
import subprocess
from pathlib import Path

from record_case import IS_ROOT, NOBODY, needs_root, needs_unprivileged_perf, wait_until, weight
from sonde_case import SONDE
from span_case import SpanCase, by_name, children_of, counts

BRIEF = "a brief thread with a long name"
NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child"]


class LaunchedTest(SpanCase):
    def launch(self, *words, sonde=(SONDE,)):
        return self.run_tool(*sonde, "record", "-F", "2000", "-f", "-o", "a.sonde", *words)

    def test_spans_marks_and_counters_are_reported(self):
        least, greatest = map(int, self.launch(self.spans, "everything").stdout.split())
        report = self.report("a.sonde")
        self.assertEqual(counts(report), {"outer": 1, "step": 3, "brief": 3})
        self.assertEqual(report["marks"], [{"name": "done", "count": 1}])
        (counter,) = report["counters"]
        self.assertEqual([counter[k] for k in ("name", "last", "least")], ["level", 4.5, 1.5])
        outer, step = (by_name(report["spans"])[name] for name in ("outer", "step"))
        self.assertTrue(least - 20_000 < outer["total_ns"] < greatest + 20_000, (least, outer))
        self.assertTrue(9e6 < step["least_ns"] <= step["mean_ns"] <= step["greatest_ns"])
        self.assertAlmostEqual(step["mean_ns"] * 3, step["total_ns"], delta=1)
        self.assertEqual(report["quality"]["lost_records"], 0)
        text = self.sonde("report", "a.sonde").stdout
        self.assertRegex(text, r"Count +Total +Mean +Least +Greatest +Span\n +1 .* outer\n +3 ")
        self.assertNotIn("Function", self.sonde("report", "--spans", "a.sonde").stdout)

    def test_exports_have_data_colours_and_thread_names(self):
        self.launch(self.spans, "everything")
        markers = by_name(self.markers())
        self.assertEqual(markers["step"]["args"], {"data": "some <data>", "color": "#e03020"})
        self.assertEqual(markers["brief"]["thread"], BRIEF)
        for name in ("a.json", "a.pftrace"):
            form = "firefox" if name == "a.json" else "perfetto"
            self.sonde("convert", "a.sonde", "--to", form, "-o", name)
            report = self.report(name)
            self.assertEqual(counts(report), {"outer": 1, "step": 3, "brief": 3})
            self.assertEqual([row["last"] for row in report["counters"]], [4.5])
        firefox = json.loads((self.folder / "a.json").read_text())
        schemas = by_name(firefox["meta"]["markerSchema"])
        colours = {
            (data["type"], data[schemas[data["type"]]["colorField"]])
            for thread in firefox["threads"]
            for data in filter(None, thread["markers"]["data"])
        }
        self.assertEqual(colours, {("sonde:step", "red"), ("sonde:done", "blue")})

    def test_spans_without_samples_can_be_reported_and_exported(self):
        self.sonde("record", "-F", "1", "-o", "a.sonde", self.spans, "count", 3)
        for name in ("a.json", "b.sonde"):
            self.sonde("convert", "a.sonde", "--span", "counted", "-o", name)
            report = self.report(name)
            self.assertEqual((report["samples"], counts(report)), (0, {"counted": 3}))
        self.assertEqual([marker["name"] for marker in self.markers()], ["counted"] * 3)
        self.sonde("convert", "a.sonde", "-o", "a.pftrace")
        self.assertEqual((self.folder / "a.pftrace").read_bytes().count(b"counted"), 3)
        self.assertIn(
            "no samples", self.sonde("convert", "a.sonde", "-o", "a.svg", status=1).stderr
        )

    def test_odd_texts_are_cut_and_escaped(self):
        self.launch(self.spans, "texts")
        report = self.report("a.sonde")
        self.assertEqual(counts(report), {"x" * 255: 1, "": 1})
        self.assertEqual(report["counters"], [])
        self.assertIn(r"\x1b[2J\xff", self.sonde("report", "--spans", "a.sonde").stdout)

    def check_family(self, *wrapper, **options):
        self.launch(*wrapper, self.spans, "family", **options)
        self.assertEqual(counts(self.report("a.sonde")), {"parent": 1, "forked": 20, "counted": 50})
        forked = [marker["pid"] for marker in self.markers() if marker["name"] == "forked"]
        self.assertEqual(len(set(forked)), 10)

    def test_children_that_exit_at_once_lose_nothing(self):
        self.check_family()

    @needs_unprivileged_perf
    def test_without_root(self):
        self.check_family(sonde=self.unprivileged)

    @needs_root
    def test_threads_in_another_pid_namespace_get_our_ids(self):
        self.launch(*NAMESPACE, self.spans, "everything")
        main = by_name(self.report("a.sonde")["threads"])["spans"]
        self.assertEqual(main["inner_tid"], 1)
        markers = by_name(self.markers())
        self.assertEqual(markers["step"]["tid"], main["tid"])
        self.assertEqual(markers["brief"]["thread"], BRIEF)
        self.assertNotIn(markers["brief"]["tid"], (2, main["tid"]))

    @needs_root
    def test_without_the_time_stamp_counter(self):
        script = f"mount -t tmpfs none /sys/devices/system && exec {self.spans} everything"
        least, greatest = map(int, self.launch("unshare", "-m", "sh", "-c", script).stdout.split())
        outer = by_name(self.report("a.sonde")["spans"])["outer"]
        self.assertTrue(least <= outer["total_ns"] <= greatest, (least, outer, greatest))

    def test_the_first_spans_are_kept_without_the_environment(self):
        self.launch("env", "-i", self.spans, "early")
        self.assertEqual(counts(self.report("a.sonde")), {"early": 100})

    def test_a_flood_is_kept_or_counted(self):
        made = int(self.launch(self.spans, "flood").stdout)
        report = self.report("a.sonde")
        self.assertEqual(counts(report)["counted"] + report["quality"]["lost_records"], made)
        self.assertNotIn("spans_damaged", self.causes("lost_records"))

    def test_a_recorded_span_makes_no_system_call(self):
        self.require("strace")
        calls = []
        for count in (1, 100_000):
            self.launch("strace", "-o", "calls", self.spans, "count", count)
            calls.append(len((self.folder / "calls").read_text().splitlines()))
            report = self.report("a.sonde")
            self.assertEqual(counts(report)["counted"] + report["quality"]["lost_records"], count)
        # A recorder that is starved has its lock looked at, a few times a second.
        self.assertLess(calls[1] - calls[0], 20)

    def test_scribbling_costs_only_the_spans(self):
        for seed in (1, 2):
            self.launch(self.spans, "scribble", seed)
            self.assertIn("spans_damaged", self.causes("lost_records"))
            self.assertGreater(weight(self.stacks("a.sonde"), "measured"), 5)
            self.assertLess(self.report("a.sonde")["duration_ns"], 200e9)

    def test_waits_are_not_listed_as_spans(self):
        self.launch("--wall", self.spans, "benchmark")
        report = self.report("a.sonde", "--span", "iteration")
        self.assertEqual(counts(report), {"iteration": 4, "plain": 4})
        self.assertIn("wall", by_name(report["per_operation"]["metrics"]))

    def test_a_limit_on_file_size_only_turns_it_off(self):
        self.launch("sh", "-c", f"ulimit -f 100; exec {self.spans} everything")
        self.assertEqual(self.report("a.sonde")["spans"], [])


class SpanFilterTest(SpanCase):
    def setUp(self):
        super().setUp()
        self.record("-e", "cpu-clock,page-faults/period=1/", self.spans, "benchmark")

    def functions(self, *filters):
        stacks = self.stacks("a.sonde", *filters)
        return {name for name in ("warm_up", "measured", "helper") if weight(stacks, name)}

    def test_an_iteration_covers_all_threads_and_another_span_its_own(self):
        self.assertEqual(self.functions(), {"warm_up", "measured", "helper"})
        self.assertEqual(self.functions("--span", "iter*"), {"measured", "helper"})
        self.assertEqual(self.functions("--span", "plain"), {"measured"})
        self.assertEqual(self.functions("--span=iteration", "--span-threads=own"), {"measured"})
        both = self.functions("--span=plain", "--span-threads=all")
        self.assertEqual(both, {"measured", "helper"})

    def test_costs_are_given_per_operation(self):
        report = self.report("a.sonde", "--span", "iteration")
        costs = report["per_operation"]
        self.assertEqual([costs[key] for key in ("operations", "spans", "threads")], [40, 4, "all"])
        self.assertEqual(
            costs["elapsed_ns"], by_name(report["spans"])["iteration"]["total_ns"] / 40
        )
        self.assertEqual(
            costs["counters"], [{"name": "items", "unit": "", "value": 3, "total": 120}]
        )
        metrics = by_name(costs["metrics"])
        self.assertEqual(metrics["samples"]["total"], report["samples"])
        if report["quality"]["lost"] == 0:
            self.assertTrue(10 <= metrics["page-faults"]["value"] < 14, metrics)
        text = self.sonde("report", "a.sonde", "--span", "iteration").stdout
        self.assertRegex(text, r"Per operation +Total +40 operations in 4 spans, all threads\n")
        self.assertRegex(text, r"\n +3 +120 +items\n")

    def test_what_matches_nothing_is_explained(self):
        error = self.sonde("report", "a.sonde", "--span", "iter", status=1).stderr
        self.assertRegex(error, r"(?s)no span matches 'iter'.*iteration.*plain")
        error = self.sonde("report", "a.sonde", "--span=plain", "--until=1ms", status=1).stderr
        self.assertIn("wholly", error)
        self.sonde("report", "a.sonde", "--span-threads=all", status=2)


class AttachedTest(SpanCase):
    def exercise(self, server, count):
        for line in (f"spans {count}", "thread", "fork", "work"):
            self.assertEqual(self.ask(server, line), "on")
        return {"served": count, "brief": 3, "parent": 1, "forked": 20}

    def check_two_recordings(self, server, *target, **options):
        for count in (7, 900):
            self.ask(server, "spans 50")
            recorder = self.attach(server, *target, **options)
            expected = self.exercise(server, count)
            report = self.finish(recorder)
            self.assertEqual(counts(report), expected)
            self.assertEqual(report["quality"]["lost_records"], 0)
            self.assertIn("named before any recording began", by_name(report["threads"]))
            markers = by_name(self.markers())
            self.assertEqual(markers["served"]["tid"], by_name(report["threads"])["server"]["tid"])
            self.assertEqual(markers["brief"]["thread"], BRIEF)
            self.assertEqual(markers["forked"]["thread"], "spans")
            self.assertEqual(self.ask(server, "cost"), "free")

    def test_one_recording_after_another(self):
        self.check_two_recordings(self.serve())

    @needs_unprivileged_perf
    def test_without_root(self):
        self.check_two_recordings(self.serve(*(NOBODY if IS_ROOT else [])), sonde=self.unprivileged)

    @needs_root
    def test_in_another_pid_namespace(self):
        server = self.serve(*NAMESPACE)
        self.check_two_recordings(server, "-p", *children_of(server.pid))

    @needs_root
    def test_all_processes(self):
        server = self.serve(*NAMESPACE, "--mount-proc")
        (inner,) = children_of(server.pid)
        enter = ["nsenter", "--target", inner, "--pid", "--mount", f"--wd={self.folder}", SONDE]
        wrapper = self.attach(server, "--all", sonde=enter)
        expected = self.exercise(server, 5)
        subprocess.run(["kill", *map(str, children_of(wrapper.pid))], check=True)
        self.assertEqual(wrapper.wait(), 0)
        self.assertEqual(counts(self.report("a.sonde")), expected)

    def test_two_recorders_at_once_both_get_everything(self):
        server = self.serve()
        first, second = self.attach(server), self.attach(server, name="b.sonde")
        self.ask(server, "spans 10")
        self.assertEqual(counts(self.finish(first)), {"served": 10})
        self.assertEqual(self.ask(server, "spans 5"), "on")
        self.assertEqual(counts(self.finish(second, "b.sonde")), {"served": 15})

    def test_a_killed_recorder_leaves_the_program_cheap(self):
        server = self.serve()
        recorder = self.attach(server)
        recorder.kill()
        recorder.wait()
        self.ask(server, "spans 1000000")
        self.ask(server, "fork")
        wait_until(lambda: self.ask(server, "spans 1") == "off")
        self.assertEqual(self.ask(server, "cost"), "free")
        recorder = self.attach(server)
        self.ask(server, "spans 4")
        report = self.finish(recorder)
        self.assertEqual((counts(report), report["quality"]["lost_records"]), ({"served": 4}, 0))

    def test_what_a_stopped_recorder_misses_is_counted(self):
        server = self.serve()
        recorder = self.attach(server)
        recorder.send_signal(signal.SIGSTOP)
        for _ in range(20):
            self.ask(server, "work")
            self.assertEqual(self.ask(server, "spans 20000"), "on")
        recorder.send_signal(signal.SIGCONT)
        report = self.finish(recorder)
        self.assertGreater(report["quality"]["lost_records"], 100_000)
        self.assertEqual(counts(report)["served"] + report["quality"]["lost_records"], 400_000)

    def test_a_paused_recording_drops_them(self):
        server = self.serve()
        recorder = self.attach(server, "--paused", "-p", server.pid, stderr=subprocess.DEVNULL)
        self.ask(server, "spans 10")
        self.assertEqual(self.finish(recorder)["spans"][0]["name"], "Recording paused")
        self.assertNotIn("served", counts(self.report("a.sonde")))

    @needs_root
    @needs_unprivileged_perf
    def test_a_closed_descriptor_needs_root_and_says_so(self):
        server = self.serve(*NOBODY)
        self.ask(server, "close")
        words = ["record", "-d", "50ms", "-o", "b.sonde", "-p", server.pid]
        notices = self.run_tool(*self.unprivileged, *words).stderr
        self.assertIn(f"the spans of process {server.pid} are missing", notices)
        recorder = self.attach(server)
        self.ask(server, "spans 3")
        self.assertEqual(counts(self.finish(recorder)), {"served": 3})

    def test_the_environment_can_turn_it_off(self):
        self.environment["SONDE_RECORDER"] = "none"
        maps = Path(f"/proc/{self.serve().pid}/maps").read_text()
        self.assertEqual(re.findall("sonde-spans", maps), [])
