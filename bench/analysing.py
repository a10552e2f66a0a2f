"""sonde diff and report --annotate, beside pprof and perf."""

import shutil

from harness import MEGABYTE, Bench, Run
from reading import FORMATS, PEER_LIMIT, best_of, generate


def beside(bench: Bench, name: str, ours: Run, theirs: Run) -> None:
    detail = f"{ours.seconds:.2f} s and {ours.peak_bytes / MEGABYTE:.0f} MB, "
    detail += f"{theirs.seconds:.2f} s and {theirs.peak_bytes / MEGABYTE:.0f} MB"
    bench.row(name, theirs.seconds / ours.seconds, None, detail)


def diff(bench: Bench) -> None:
    name = "diff of 10 and 11 MB: speed, to pprof's"
    if not shutil.which("go"):
        bench.skip(name, "go is not on PATH")
        return
    bench.run(["go", "tool", "-n", "pprof"])  # Newer Go builds it on first use.
    before, after = (generate(bench, FORMATS["pprof"], megabytes) for megabytes in (10, 11))
    ours = best_of(bench, 3, [bench.sonde, "diff", before, after])
    words = [*FORMATS["pprof"].peer.words, "-diff_base", before, after]
    beside(bench, name, ours, best_of(bench, 1, words, PEER_LIMIT))


def annotate(bench: Bench) -> None:
    path, function = bench.fresh("perf.data"), "_PyEval_EvalFrameDefault"
    job = ["/usr/bin/python3", "-c", "for i in range(20_000_000): i % 7"]
    bench.run(["perf", "record", "-N", "-e", "cpu-clock", "-o", path, *job])
    ours = best_of(bench, 3, [bench.sonde, "report", "--annotate", function, path])
    theirs = best_of(bench, 1, ["perf", "annotate", "--stdio", "-i", path, function], PEER_LIMIT)
    beside(bench, "annotating Python's main loop: speed, to perf's", ours, theirs)


SUITES = {"diff": diff, "annotate": annotate}
