"""What libsonde costs a program, and how soon a recording that it asks for begins."""

import json
import shutil
from statistics import median

from harness import WORKLOADS, Bench, Word, at_least, at_most


def build(bench: Bench) -> Word:
    """With the shared library, which is the slower one."""
    library = shutil.copy(bench.built / "lib/libsonde.so.1", bench.folder)
    headers = WORKLOADS.parents[1] / "lib"
    flags = [f"-I{headers}", "-Wl,--no-as-needed", str(library), f"-Wl,-rpath,{bench.folder}"]
    return bench.compile("spans", *flags)


def spans(bench: Bench) -> None:
    program = build(bench)
    record: list[Word] = [bench.sonde, "record", "-q", "-f", "-o", "spans.sonde"]
    for name, limit in (("nobody records", 2), ("recorded", 50)):
        words = record if name == "recorded" else []
        costs = [float(line) for line in bench.run([*words, program, "cost", "500"]).output.split()]
        bench.row(f"a span, {name}: ns", median(costs), at_most(limit), "median of 500 batches")
    for user, prefix in bench.users().items():
        bench.fresh("spans.sonde")
        bench.run([*prefix, *record, program, "pace", "3"])
        report = json.loads(bench.run([bench.sonde, "report", "--json", "spans.sonde"]).output)
        kept, lost = report["spans"][0]["count"], report["quality"]["lost_records"]
        size = (bench.folder / "spans.sonde").stat().st_size
        name = f"a million spans a second, {user}: "
        bench.row(name + "% kept", kept / 3e4, None, f"{size / kept:.1f} bytes each")
        bench.row(name + "% accounted for", (kept + lost) / 3e4, at_least(100))

        words = [*prefix, "env", f"SONDE={bench.sonde}", program, "start", "9"]
        times = [list(map(float, line.split())) for line in bench.run(words).output.splitlines()]
        starts, stops = zip(*times)
        detail = f"the first: {starts[0]:.1f} ms; stopping: {median(stops):.0f} ms"
        bench.row(f"a case starts recording, {user}: ms", median(starts), at_most(50), detail)


SUITES = {"spans": spans}
