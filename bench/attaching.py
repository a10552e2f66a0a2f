"""How soon a running process is sampled."""

import json
import subprocess
import time

from harness import Bench, Word, at_most

ROUNDS = 5


def seconds_to_sonde_sample(bench: Bench, user: list[str], pid: int) -> float:
    capture = bench.fresh("attached.sonde")
    start = time.monotonic()
    bench.run([*user, bench.sonde, "record", "-p", str(pid), "-d", "50ms", "-o", capture])
    first = bench.run([bench.sonde, "samples", capture, "--json", "--columns=timestamp"]).output
    return float(json.loads(first)["rows"][0]["timestamp"]) / 1e9 - start


def seconds_to_perf_sample(bench: Bench, pid: int) -> float:
    """As the caller: without root, perf 6.1 cannot attach with this clock."""
    data = bench.fresh("attached.data")
    record: list[Word] = ["perf", "record", "-k", "mono", "--call-graph", "dwarf", "-o", data]
    start = time.monotonic()
    bench.run(["prlimit", "--nofile=16384", *record, "-p", str(pid), "sleep", "0.05"])
    times = bench.run(["perf", "script", "-f", "-i", data, "-F", "time"]).output.split()
    return float(times[0].rstrip(":")) - start


def attach(bench: Bench) -> None:
    program = bench.compile("idle_threads")
    for name, user in bench.users().items():
        with subprocess.Popen([*user, str(program), "1000"], stdout=subprocess.PIPE) as target:
            try:
                assert target.stdout and target.stdout.readline()
                ours = min(seconds_to_sonde_sample(bench, user, target.pid) for _ in range(ROUNDS))
                perf = min(seconds_to_perf_sample(bench, target.pid) for _ in range(ROUNDS))
            finally:
                target.kill()
        detail = f"{ours / perf:.2f} of perf's {perf * 1000:.0f} ms"
        bench.row(
            f"1,000 threads, {name}: ms to the first sample", ours * 1000, at_most(200), detail
        )


SUITES = {"attach": attach}
