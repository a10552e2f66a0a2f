"""The viewer in headless chromium, beside speedscope's page."""

import json
import shutil
from operator import itemgetter
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from harness import MEGABYTE, WORKLOADS, Bench, Word, at_most
from inputs_v8 import BLOCK_SIZE, Cpuprofile

ROOT = Path(__file__).resolve().parents[1]
MILLION = 1_000_000
CALL_TREE_NODES = 50_000
GESTURE_LIMITS = {"zoom": 16, "hover": 16, "range": 100, "search": 100}
"""Milliseconds."""


def in_browser(bench: Bench, *words: Word) -> dict[str, Any]:
    command: list[Word] = ["timeout", "300", "node", ROOT / "bench/viewer_page.mjs", *words]
    figures: dict[str, Any] = json.loads(bench.run(command).output)
    return figures


def fastest(bench: Bench, *words: Word) -> dict[str, Any]:
    return min((in_browser(bench, *words) for _ in range(3)), key=itemgetter("seconds"))


def generate(bench: Bench, millions: int) -> Path:
    path = bench.fresh(f"{millions}-million.cpuprofile")
    Cpuprofile(CALL_TREE_NODES, 200).write(path, millions * MILLION // BLOCK_SIZE)
    return path


def first_flame_graph(bench: Bench, path: Path) -> None:
    name = "1 million samples: first flame graph, to speedscope's"
    speedscope = shutil.which("speedscope")
    if not speedscope:
        bench.skip(name, "speedscope is not on PATH")
        return
    ours = fastest(bench, "open", bench.sonde, path)["seconds"]
    theirs = in_browser(bench, "speedscope", speedscope, path)["seconds"]
    bench.row(name, ours / theirs, at_most(0.2), f"{ours:.2f} s, speedscope {theirs:.2f} s")


def gestures(bench: Bench, path: Path) -> None:
    times = in_browser(bench, "use", bench.sonde, path)
    for kind, limit in GESTURE_LIMITS.items():
        bench.row(
            f"1 million samples: {kind}, 95th percentile, ms",
            quantiles(times[kind], n=20, method="inclusive")[-1],
            at_most(limit),
            f"median {median(times[kind]):.1f}, worst {max(times[kind]):.1f}",
        )


def twenty_million(bench: Bench) -> None:
    text, capture = generate(bench, 20), bench.fresh("20-million.sonde")
    bench.run([bench.sonde, "convert", text, "-o", capture])
    for kind, path in ("capture", capture), ("cpuprofile", text):
        run = fastest(bench, "open", bench.sonde, path)
        name, detail = f"20 million samples, {kind}", f"{path.stat().st_size / MEGABYTE:.0f} MB"
        bench.row(f"{name}: seconds to open", run["seconds"], at_most(3), detail)
        bench.row(f"{name}: MB of the tab", run["peak_bytes"] / MEGABYTE, at_most(500))
        path.unlink()


def viewer(bench: Bench) -> None:
    missing = [tool for tool in ("chromium", "node", "npm") if not shutil.which(tool)]
    if missing:
        bench.skip("the viewer", f"{missing[0]} is not on PATH")
        return
    if not (ROOT / "node_modules/playwright-core").exists():
        bench.run(["npm", "ci", "--no-audit", "--no-fund", "--prefix", ROOT])
    path = generate(bench, 1)
    first_flame_graph(bench, path)
    gestures(bench, path)
    twenty_million(bench)


def single_file(bench: Bench) -> None:
    capture, page = bench.fresh("minute.sonde"), bench.fresh("minute.html")
    job = 'while ((SECONDS < 60)); do python3 "$0"; done'
    command: list[Word] = ["bash", "-c", job, WORKLOADS / "job.py"]
    bench.run([bench.sonde, "record", "-o", capture, "--", *command])
    bench.run([bench.sonde, "convert", capture, "-o", page])
    report = json.loads(bench.run([bench.sonde, "report", "--json", "-n", "1", capture]).output)
    size, detail = page.stat().st_size / MEGABYTE, f"{report['samples']} samples"
    bench.row("a minute of Python as one HTML file: MB", size, at_most(1), detail)


SUITES = {"viewer": viewer, "single-file": single_file}
