"""What --wall costs a program that does nothing but switch, and whether its times add up."""

import json
from pathlib import Path

from harness import Bench, Word, at_most

ROUNDS = 5
LIFETIMES = "SELECT tid, end_timestamp - start_timestamp AS ns FROM threads WHERE ns > 0"


def worst_error_percent(bench: Bench, capture: Path) -> float:
    said = bench.run([bench.sonde, "report", "--json", "--metric=wall", capture]).output
    booked = {row["tid"]: row["total"] for row in json.loads(said)["threads"]}
    said = bench.run([bench.sonde, "samples", "--json", "--sql", LIFETIMES, capture]).output
    return float(max(abs(booked[r["tid"]] / r["ns"] - 1) * 100 for r in json.loads(said)["rows"]))


def wall(bench: Bench) -> None:
    program, capture = bench.compile("ping_pong"), bench.folder / "wall.sonde"

    def seconds(*words: Word) -> float:
        return min(float(bench.run([*words, program]).output) for _ in range(ROUNDS))

    bare = seconds()
    for name, user in bench.users().items():
        capture.unlink(missing_ok=True)
        slowdown = seconds(*user, bench.sonde, "record", "--wall", "-fo", capture) / bare
        bench.row(f"pipe ping-pong, {name}: slowdown", slowdown, at_most(2))
        error = worst_error_percent(bench, capture)
        bench.row(f"pipe ping-pong, {name}: % off a thread's lifetime", error, at_most(2))
    if "root" in bench.users():
        switches = ["-e", "context-switches", "-c", "1", "--call-graph", "dwarf"]
        slowdown = seconds("perf", "record", *switches, "-o", "/dev/null", "--") / bare
        bench.row("pipe ping-pong: perf's slowdown, with a stack a switch", slowdown, None)


SUITES = {"wall": wall}
