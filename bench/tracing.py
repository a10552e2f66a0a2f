"""Whole stacks for each user."""

import shutil

from harness import WORKLOADS, Bench, Word, at_least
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


SUITES = {"whole": whole_stacks}
