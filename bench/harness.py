"""Runs commands in a scratch folder, measures them, and prints rows against their targets."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
MEGABYTE = 1e6
TIMED_OUT = 124

Word = str | Path


@dataclass
class Run:
    output: str
    seconds: float
    ended_at: float
    """Unix time."""
    peak_bytes: int
    """Of the process itself, without what it starts."""


@dataclass
class Target:
    text: str
    is_met: Callable[[float], bool]


def at_most(limit: float) -> Target:
    return Target(f"<= {limit:g}", lambda value: value <= limit)


def at_least(limit: float) -> Target:
    return Target(f">= {limit:g}", lambda value: value >= limit)


def read_peak_bytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM")), 0)


class Bench:
    def __init__(self, sonde: Path, folder: Path) -> None:
        self.folder = folder
        folder.chmod(0o777)
        self.built = sonde.resolve().parent
        self.sonde = Path(shutil.copy(sonde, folder / "sonde"))
        self.environment = {k: v for k, v in os.environ.items() if k != "DEBUGINFOD_URLS"}
        self.environment["HOME"] = str(folder)
        self.misses = 0

    def users(self) -> dict[str, list[str]]:
        """Each user to measure as, with the words that run a command as that user."""
        return {"root": [], "no root": NOBODY} if os.geteuid() == 0 else {"no root": []}

    def fresh(self, name: str) -> Path:
        path = self.folder / name
        path.unlink(missing_ok=True)
        return path

    def compile(self, name: str, *flags: str) -> Path:
        program = self.fresh(name)
        self.run(["cc", "-O2", "-g", "-pthread", *flags, WORKLOADS / f"{name}.c", "-o", program])
        return program

    def run(
        self, command: Sequence[Word], watch_memory: bool = False, statuses: Sequence[int] = (0,)
    ) -> Run:
        """A failure ends the benchmark, with what the command said."""
        output, errors = self.fresh("stdout"), self.fresh("stderr")
        peak_bytes = 0
        with output.open("wb") as stdout, errors.open("wb") as stderr:
            start = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
            while watch_memory and process.poll() is None:
                peak_bytes = max(peak_bytes, read_peak_bytes(process.pid))
                time.sleep(0.005)
            status = process.wait()
            seconds, ended_at = time.perf_counter() - start, time.time()
        if status not in statuses:
            words = " ".join(map(str, command))
            raise SystemExit(f"{words}: exit status {status}\n{errors.read_text(errors='replace')}")
        return Run(output.read_text(errors="replace"), seconds, ended_at, peak_bytes)

    def run_with_peak(self, command: Sequence[Word], limit: int = 0) -> Run:
        """Its peak is that of its largest process. It is stopped after `limit` seconds."""
        peak = self.fresh("peak")
        timer = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak}"]
        words = [*timer, "timeout", str(limit), *command] if limit else [*timer, *command]
        run = self.run(words, statuses=(0, TIMED_OUT))
        return replace(run, peak_bytes=1024 * int(peak.read_text()))

    def skip(self, name: str, reason: str) -> None:
        print(f"  {name:<56}not measured: {reason}", flush=True)

    def row(self, name: str, value: float, target: Target | None, detail: str = "") -> None:
        verdict = "" if target is None else "ok" if target.is_met(value) else "MISSED"
        self.misses += verdict == "MISSED"
        wanted = target.text if target else ""
        print(f"  {name:<56}{value:>8.4g}  {wanted:<9}{verdict:<8}{detail}", flush=True)
