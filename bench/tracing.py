"""Whole stacks for each user, and what it costs to stop a thread for a sample."""

import shutil
import statistics

from harness import WORKLOADS, Bench, Word, at_least, at_most
from recording import perf_record, perf_whole_percent, sonde_record, sonde_whole_and_false


def whole_stacks(bench: Bench) -> None:
    # An unprivileged user may not be able to reach the checkout.
    source = shutil.copy(WORKLOADS / "templates.cpp", bench.folder)
    flags: list[Word] = ["-std=c++17", "-O2", "-c", source, "-o", "/dev/null"]
    commands: dict[str, list[Word]] = {
        "clang": ["clang++", *flags],
        "g++": ["g++", *flags],
        "1,000 frames": [bench.compile("recursion"), "1000", "3"],
    }
    for name, command in commands.items():
        if not shutil.which(command[0]):
            bench.skip(f"{name}: whole stacks, %", f"{command[0]} is not installed")
            continue
        bench.run([*perf_record(bench, 997), *command])
        theirs = perf_whole_percent(bench)
        for user, prefix in bench.users().items():
            bench.run([*prefix, *sonde_record(bench, 997), *command])
            whole, false = sonde_whole_and_false(bench)
            detail = f"{false} false; perf {theirs:.1f}"
            bench.row(f"{name}, {user}: whole stacks, %", whole, at_least(99.5), detail)


def cost_of_stops(bench: Bench) -> None:
    probe = bench.compile("interruptions")
    for engine, kibibytes, target in ("ptrace", 4, at_most(4)), ("perf", 96, None):
        alone, ours, theirs = [], [], []
        command: list[Word] = [probe, str(kibibytes * 1024)]
        for _ in range(21):
            record = [*sonde_record(bench, 997)[:-1], "--engine", engine, "--"]
            alone.append(float(bench.run(command).output))
            ours.append(float(bench.run([*record, *command]).output))
            theirs.append(float(bench.run([*perf_record(bench, 997), *command]).output))
        floor = min(alone)
        ratio = statistics.median((a - floor) / (b - floor) for a, b in zip(ours, theirs))
        our_cost, their_cost = ((statistics.median(us) - floor) / 997 for us in (ours, theirs))
        name = f"cost of a sample, {engine} engine, {kibibytes} KiB stack, to perf's"
        bench.row(name, ratio, target, f"{our_cost:.1f} us, perf {their_cost:.1f} us")


SUITES = {"whole": whole_stacks, "stops": cost_of_stops}
