"""sonde report and convert on large inputs, beside the fastest peer for each format."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import inputs_proto
import inputs_text
import inputs_v8
from harness import MEGABYTE, Bench, Run, Word, at_least, at_most

SIZE = 100
PEER_LIMIT = 30
"""Seconds. A peer that is stopped gives a lower bound on its time and memory."""
ONE_CORE = ["taskset", "--cpu-list", "0"]
IMPORTER = Path(__file__).resolve().with_name("speedscope_import.cjs")
NODE = ["node", "--max-old-space-size=16000"]


@dataclass
class Peer:
    name: str
    tool: str
    """What must be on PATH."""
    words: Sequence[Word]
    is_native: bool = False


@dataclass
class Format:
    write: Callable[[Path, int], int]
    ending: str
    peer: Peer
    is_text: bool = True


SPEEDSCOPE = Peer("speedscope", "speedscope", [*NODE, IMPORTER, shutil.which("speedscope") or ""])
FORMATS = {
    "chrome-trace": Format(inputs_v8.write_chrome_trace, ".json", SPEEDSCOPE),
    "cpuprofile": Format(inputs_v8.write_cpuprofile, ".cpuprofile", SPEEDSCOPE),
    "v8-log": Format(
        inputs_text.write_v8_log, ".log", Peer("--prof-process", "node", [*NODE, "--prof-process"])
    ),
    "perf-script": Format(inputs_text.write_perf_script, ".txt", SPEEDSCOPE),
    "folded": Format(inputs_text.write_folded, ".txt", SPEEDSCOPE),
    "pprof": Format(
        inputs_proto.write_pprof,
        ".pb",
        Peer("pprof", "go", ["go", "tool", "pprof", "-top", "-symbolize=none"]),
        is_text=False,
    ),
}
PERF_PEERS = [
    Peer(
        "perf report",
        "perf",
        ["perf", "report", "--stdio", "--no-inline", "-g", "none", "-i"],
        True,
    ),
    Peer("samply", "samply", ["samply", "import", "--save-only", "-o", "samply.json"], True),
]


def best_of(bench: Bench, count: int, command: Sequence[Word], limit: int = 0) -> Run:
    return min(
        (bench.run_with_peak(command, limit) for _ in range(count)), key=lambda run: run.seconds
    )


def report(bench: Bench, path: Path, prefix: Sequence[Word] = ()) -> Run:
    count = 3 if path.stat().st_size < 500 * MEGABYTE else 2
    return best_of(bench, count, [*prefix, bench.sonde, "report", path])


def generate(bench: Bench, kind: Format, megabytes: int) -> Path:
    """Speed counts only if the answer is right."""
    path = bench.fresh(f"input-{megabytes}{kind.ending}")
    expected = kind.write(path, megabytes)
    found = json.loads(bench.run([bench.sonde, "report", "--json", "-n", "1", path]).output)[
        "total"
    ]
    if found != expected:
        raise SystemExit(f"{path.name} has {expected} samples, but sonde found {found}")
    return path


def compare(bench: Bench, name: str, path: Path, ours: Run, peer: Peer) -> None:
    if not shutil.which(peer.tool):
        bench.skip(f"{name}: beside {peer.name}", f"{peer.tool} is not on PATH")
        return
    theirs = best_of(bench, 3 if peer.is_native else 1, [*peer.words, path], PEER_LIMIT)
    detail = f"{ours.seconds:.2f} s, {peer.name} {theirs.seconds:.2f} s"
    detail += " and stopped" if theirs.seconds >= PEER_LIMIT else ""
    speed = theirs.seconds / ours.seconds
    bench.row(
        f"{name}: speed, to {peer.name}'s", speed, at_least(1.5 if peer.is_native else 5), detail
    )
    detail = (
        f"{ours.peak_bytes / MEGABYTE:.0f} MB, {peer.name} {theirs.peak_bytes / MEGABYTE:.0f} MB"
    )
    target = None if peer.is_native else at_most(0.2)
    bench.row(
        f"{name}: memory, to {peer.name}'s", ours.peak_bytes / theirs.peak_bytes, target, detail
    )


def beside_bare_parse(bench: Bench, name: str, path: Path) -> None:
    """No importer that starts with JSON.parse can be faster than this."""
    script = "JSON.parse(fs.readFileSync(process.argv[1], 'utf8'))"
    ours, theirs = report(bench, path), best_of(bench, 2, [*NODE, "--eval", script, path])
    detail = f"{theirs.seconds:.2f} s, {theirs.peak_bytes / MEGABYTE:.0f} MB"
    bench.row(f"{name}: speed, to a bare JSON.parse's", theirs.seconds / ours.seconds, None, detail)


def throughput(bench: Bench, name: str, path: Path) -> None:
    speed = path.stat().st_size / MEGABYTE / report(bench, path, ONE_CORE).seconds
    bench.row(f"{name}: MB/s on one core", speed, at_least(300))


def beside_peers(bench: Bench) -> None:
    if shutil.which("go"):
        bench.run(["go", "tool", "-n", "pprof"])  # Newer Go builds it on first use.
    for name, kind in FORMATS.items():
        path = generate(bench, kind, SIZE)
        compare(bench, name, path, report(bench, path), kind.peer)
        if kind.ending in (".json", ".cpuprofile") and shutil.which("node"):
            beside_bare_parse(bench, name, path)
        if kind.is_text:
            throughput(bench, name, path)
        path.unlink()


def rewritten(bench: Bench) -> None:
    """Formats whose input sonde itself writes, and a compressed one."""
    source = generate(bench, FORMATS["cpuprofile"], 60)
    for name, seconds in ("firefox", 10000), ("speedscope", 200):
        path = bench.fresh("rewritten.json")
        bench.run(
            [bench.sonde, "convert", source, "--until", f"{seconds}s", "--to", name, "-o", path]
        )
        throughput(bench, f"{name}, {path.stat().st_size / MEGABYTE:.0f} MB", path)
    trace = generate(bench, FORMATS["chrome-trace"], SIZE)
    bench.run(["gzip", "--keep", "--force", trace])
    packed = Path(f"{trace}.gz")
    one, two = report(bench, packed, ONE_CORE).seconds, report(bench, packed).seconds
    detail = f"{two:.2f} s, {one:.2f} s"
    bench.row("gzipped trace: time on two cores, to one's", two / one, at_most(0.9), detail)


def perf_data(bench: Bench) -> None:
    program = bench.compile("busy_threads", "-fno-omit-frame-pointer")
    for call_graph, rate in ("fp", 20000), ("dwarf", 3000):
        path = bench.fresh("perf.data")
        options = ["-N", "-e", "cpu-clock", "-F", str(rate), "--call-graph", call_graph]
        seconds = "13" if call_graph == "fp" else "2"
        bench.run(["perf", "record", *options, "-o", path, program, "2", seconds])
        name = f"perf.data, {call_graph}, {path.stat().st_size / MEGABYTE:.0f} MB"
        ours = report(bench, path)
        for peer in PERF_PEERS:
            compare(bench, name, path, ours, peer)


def growth(bench: Bench) -> None:
    for name, kind in FORMATS.items():
        size = 200 if name == "chrome-trace" else 30
        small, large = (generate(bench, kind, megabytes) for megabytes in (size, 10 * size))
        before, after = report(bench, small), report(bench, large)
        detail = f"{size} MB in {before.seconds:.2f} s, {10 * size} MB in {after.seconds:.2f} s"
        bench.row(
            f"{name}: time at 10 times the size",
            after.seconds / before.seconds,
            at_most(10),
            detail,
        )
        bench.row(
            f"{name}: memory at 10 times the size",
            after.peak_bytes / before.peak_bytes,
            at_most(10),
        )
        if name == "chrome-trace":
            convert_large_trace(bench, large)
        small.unlink()
        large.unlink()


def convert_large_trace(bench: Bench, trace: Path) -> None:
    for name in "cpuprofile", "firefox", "sonde":
        folder = bench.folder / "converted"
        folder.mkdir()
        run = bench.run_with_peak([bench.sonde, "convert", trace, "--to", name, "-o", folder / "x"])
        shutil.rmtree(folder)
        bench.row(
            f"2 GB trace to {name}: MB",
            run.peak_bytes / MEGABYTE,
            at_most(500),
            f"{run.seconds:.1f} s",
        )


SUITES = {"peers": beside_peers, "rewritten": rewritten, "perf-data": perf_data, "growth": growth}
