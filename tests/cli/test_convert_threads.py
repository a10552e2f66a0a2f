"""Converting to a format that takes a file for each thread."""

import gzip
import json
import resource
import signal

from sonde_case import SondeCase


def thread_events(pid, tid, name, samples=2):
    task = {"pid": pid, "tid": tid, "ts": 10, "id": tid}
    nodes = [{"id": 1, "callFrame": {"functionName": f"f{tid}"}}]
    data = {"cpuProfile": {"nodes": nodes, "samples": [1] * samples}, "timeDeltas": [5] * samples}
    return [
        task | {"ph": "M", "name": "thread_name", "args": {"name": name}},
        task | {"ph": "P", "name": "Profile"},
        task | {"ph": "P", "name": "ProfileChunk", "args": {"data": data}},
    ]


class ThreadFilesTest(SondeCase):
    def trace(self, *threads, name="trace.json"):
        threads = threads or [(1, 2, "Main"), (1, 3, "Worker thread")]
        events = [event for thread in threads for event in thread_events(*thread)]
        (self.folder / name).write_text(json.dumps(events))
        return name

    def written(self):
        paths = self.folder.rglob("*")
        return sorted(str(p.relative_to(self.folder)) for p in paths if "json" not in p.name)

    def test_each_thread_gets_a_file_that_is_listed_with_its_size(self):
        name = self.trace(name="run.1.json.gz")
        lines = self.sonde("convert", name, "--to", "cpuprofile").stdout.splitlines()
        names = ["run.1-pid-1-tid-2-Main.cpuprofile", "run.1-pid-1-tid-3-Worker_thread.cpuprofile"]
        self.assertEqual(self.written(), names)
        sizes = [str((self.folder / name).stat().st_size) for name in names]
        self.assertEqual([(s.split()[0], s.split()[-1]) for s in lines], list(zip(sizes, names)))
        self.assertEqual([self.stacks(name) for name in names], [{"f2": 2}, {"f3": 2}])

    def test_output_names_the_only_thread_or_starts_the_names_of_several(self):
        self.sonde("convert", self.trace(), "--thread", "Main", "-o", "one.cpuprofile")
        self.sonde("convert", self.trace((1, 2, ""), (4, 5, "")), "-o", "x.cpuprofile.gz")
        packed = ["x-pid-1-tid-2.cpuprofile.gz", "x-pid-4-tid-5.cpuprofile.gz"]
        self.assertEqual(self.written(), ["one.cpuprofile", *packed])
        profile = json.loads(gzip.decompress((self.folder / packed[0]).read_bytes()))
        self.assertEqual((profile["startTime"], profile["timeDeltas"]), (15, [0, 5]))

    def test_folder_is_made(self):
        self.sonde("convert", self.trace((1, 2, "a")), "--to", "cpuprofile", "-o", "out/")
        self.assertEqual(self.written(), ["out", "out/trace-pid-1-tid-2-a.cpuprofile"])

    def test_standard_output_needs_one_thread(self):
        command = ["convert", self.trace(), "--to", "cpuprofile", "-o", "-"]
        self.assertIn("--thread", self.sonde(*command, status=1).stderr)
        self.assertEqual(len(json.loads(self.sonde(*command, "--thread", 3).stdout)["samples"]), 2)

    def test_names_are_safe_short_and_differ_in_more_than_case(self):
        first = self.trace((1, 2, "../a/\x1b:é b"), (1, 3, "x" * 999), name="t.json")
        second = self.trace((1, 2, "A B"), name="u.json")
        self.sonde("convert", first, second, "--to", "cpuprofile")
        names = ["2-A_B.2", "2-a_b", "3-" + "x" * 47]
        self.assertEqual(self.written(), [f"t-pid-1-tid-{name}.cpuprofile" for name in names])

    def test_input_is_never_overwritten(self):
        self.sonde("convert", self.trace((1, 2, "a")), "-o", "a.cpuprofile")
        result = self.sonde("convert", "a.cpuprofile", "--to", "cpuprofile", status=1)
        self.assertIn("also an input", result.stderr)

    def test_failure_of_one_file_leaves_none(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        command = ["convert", self.trace((1, 2, "a"), (1, 3, "b", 9000)), "--to", "cpuprofile"]
        result = self.sonde(*command, "-o", "out/", status=1, preexec_fn=limit_file_size)
        self.assertIn("tid-3-b.cpuprofile: cannot write", result.stderr)
        self.assertEqual(self.written(), [])

    def test_rows_that_stand_for_many_samples_are_repeated(self):
        self.sonde("convert", self.capture("300 main;parse\n2 main\n"), "-o", "a.cpuprofile")
        self.assertEqual(self.stacks("a.cpuprofile"), {"main;parse": 300, "main": 2})

    def test_huge_counts_become_durations(self):
        (self.folder / "a.folded").write_text("main;a 3000000000000\nmain;b 1000000000000\n")
        result = self.sonde("convert", "a.folded", "-o", "a.cpuprofile")
        self.assertIn("too many samples", result.stderr)
        stacks = self.stacks("a.cpuprofile", "--metric", "wall")
        self.assertEqual(stacks, {"main;a": 3 * 10**15, "main;b": 10**15})
