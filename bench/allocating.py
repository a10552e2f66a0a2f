"""What --heap costs a program that does little but allocate, and whether its total is right."""

import json
import shutil

from harness import Bench, Word, at_most

ROUNDS = 5
COUNT = 20_000_000


def heap(bench: Bench) -> None:
    program, capture = bench.compile("allocations"), bench.folder / "heap.sonde"

    def measure(*words: Word, count: int = COUNT) -> tuple[float, int]:
        said = bench.run([*words, program, str(count)]).output.splitlines()
        seconds, allocated = next(line for line in said if line[:1].isdigit()).split()
        return float(seconds), int(allocated)

    for name, user in bench.users().items():
        capture.unlink(missing_ok=True)
        recorder: list[Word] = [*user, bench.sonde, "record", "--heap", "-fo", capture]
        rounds = [(measure(), measure(*recorder)) for _ in range(ROUNDS)]
        bare, truth = min(alone for alone, _ in rounds)
        slowed, _ = min(recorded for _, recorded in rounds)
        bench.row(f"malloc and free, {name}: slowdown", slowed / bare, at_most(1.1))
        report = json.loads(bench.run([bench.sonde, "report", "--json", capture]).output)
        error = abs(report["heap"]["allocated"]["total"] / truth - 1) * 100
        bench.row(f"malloc and free, {name}: % off the bytes", error, at_most(5))
    title = "malloc and free: heaptrack's slowdown"
    if shutil.which("heaptrack"):
        # A tenth of the work, or it would take minutes.
        seconds, _ = measure("heaptrack", "-o", "peer", count=COUNT // 10)
        bench.row(title, 10 * seconds / bare, None)
    else:
        bench.skip(title, "heaptrack is not installed")


SUITES = {"heap": heap}
