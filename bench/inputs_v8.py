"""Large Chrome traces and cpuprofile files of an imaginary web application."""

import json
import random
from collections.abc import Iterable
from pathlib import Path

START_US = 86_400_000_000
BLOCK_SIZE = 5000
PROFILER = "disabled-by-default-v8.cpu_profiler"
# Each page has a main thread and a worker: (pid, tid, thread name, profile id).
THREADS = [
    (pid, pid + number, name, hex(1 + number))
    for pid in (4100, 4200)
    for number, name in enumerate(["CrRendererMain", "DedicatedWorker thread"])
]
WORDS = "cart price route store view model query patch hydrate commit schedule diff".split()


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


class Application:
    """A call tree whose nodes count from 1, and samples in it."""

    def __init__(self, node_count: int) -> None:
        self.random = random.Random(node_count)
        functions = [self.call_frame(number) for number in range(max(50, node_count // 6))]
        self.frames = ["", compact({"functionName": "(root)", "scriptId": "0", "url": ""})]
        self.parents = [0, 0]
        path = [1]
        for node in range(2, node_count + 1):
            # Calls return more often the deeper they are, which keeps stacks near 30 frames.
            while len(path) > 1 and self.random.random() < len(path) / 60:
                path.pop()
            if self.random.random() < 0.002:
                del path[1:]
            self.parents.append(path[-1])
            self.frames.append(self.random.choice(functions))
            path.append(node)

    def call_frame(self, number: int) -> str:
        verb, noun = self.random.sample(WORDS, 2)
        script = number // 40
        return compact(
            {
                "functionName": f"{verb}{noun.title()}{number}" if number % 7 else "",
                "scriptId": str(script + 1),
                "url": f"https://shop.example/assets/{WORDS[script % len(WORDS)]}-{script}.js",
                "lineNumber": number % 40 * 17,
                "columnNumber": number % 31,
            }
        )

    def samples(self, count: int, known_nodes: int) -> str:
        """Some nodes are hot, and most are seldom seen."""
        ranks = (int(known_nodes * self.random.random() ** 4) for _ in range(count))
        return listed(2 + rank * 7907 % (known_nodes - 1) for rank in ranks)

    def deltas(self, count: int) -> list[int]:
        """As in V8's own files, a few are negative."""
        deltas = self.random.choices(range(110, 290), k=count)
        for position in range(50, count, 211):
            deltas[position] = -12
        return deltas


class Cpuprofile:
    """The parts of a file, which repeats a few blocks of samples."""

    def __init__(self, node_count: int, block_count: int) -> None:
        application = Application(node_count)
        children: list[list[int]] = [[] for _ in application.parents]
        for node, parent in enumerate(application.parents):
            children[parent].append(node)
        self.nodes = ",".join(
            f'{{"id":{node},"callFrame":{application.frames[node]},'
            f'"children":[{listed(children[node])}]}}'
            for node in range(1, node_count + 1)
        )
        self.blocks = [application.samples(BLOCK_SIZE, node_count) for _ in range(block_count)]
        self.deltas = application.deltas(BLOCK_SIZE)

    def write(self, path: Path, count: int) -> None:
        """`count` is in blocks."""
        blocks, delta_text = self.blocks, listed(self.deltas)
        with path.open("w") as file:
            file.write(f'{{"nodes":[{self.nodes}],"startTime":{START_US},')
            file.write(f'"endTime":{START_US + count * sum(self.deltas)},"samples":[')
            file.writelines("," * (i > 0) + blocks[i % len(blocks)] for i in range(count))
            file.write('],"timeDeltas":[')
            file.writelines("," * (i > 0) + delta_text for i in range(count))
            file.write("]}")


def write_cpuprofile(path: Path, megabytes: int) -> int:
    """Returns the number of samples. Nodes take about a third of the file."""
    profile = Cpuprofile(min(2000 * megabytes, 1_000_000), min(megabytes, 200))
    block_bytes = len(profile.blocks[0]) + len(listed(profile.deltas))
    count = max(1, (megabytes * 10**6 - len(profile.nodes)) // block_bytes)
    profile.write(path, count)
    return count * BLOCK_SIZE


def event(name: str, category: str, phase: str, rest: str, arguments: str = "{}") -> str:
    """Chrome sorts the keys, so the arguments come first."""
    return f',\n{{"args":{arguments},"cat":"{category}","name":"{name}","ph":"{phase}",{rest}}}'


def timeline(application: Application) -> str:
    """The events of 16 ms, to be given a thread and the leading digits of their times."""
    text = ""
    for start in range(0, 16000, 2000):
        frame = application.random.choice(application.frames[2:200])
        times = [f'<task>,"ts":<time>{start + step:05}' for step in (0, 10, 1200, 1500, 1600)]
        timing = '"id2":{"local":"0x5"},'
        text += event("RunTask", "devtools.timeline", "X", f'"dur":1900,{times[0]}')
        text += event(
            "FunctionCall",
            "devtools.timeline",
            "X",
            f'"dur":1100,{times[1]}',
            f'{{"data":{frame}}}',
        )
        text += event("render", "blink.user_timing", "b", timing + times[2])
        text += event("render", "blink.user_timing", "e", timing + times[3])
        if start == 0:
            text += event("Heap", "v8", "C", times[4], '{"used":48211904}')
    return text


def write_chrome_trace(path: Path, megabytes: int) -> int:
    """Returns the number of samples. As in real traces, other events take most of the file."""
    node_count, chunk_size, chunk_us = min(300 * megabytes, 100_000), 500, 100_000
    application = Application(node_count)
    timelines = [timeline(application) for _ in range(16)]
    blocks = [application.samples(chunk_size, node_count) for _ in range(min(4 * megabytes, 800))]
    deltas = application.deltas(chunk_size - 1)
    delta_text = listed([*deltas, chunk_us - sum(deltas)])
    total = known = 0
    with path.open("w") as file:
        size = file.write('{"traceEvents":[{"name":"num_cpus","ph":"M","args":{"number":8}}')
        for pid, tid, name, profile in THREADS:
            rest = f'"id":"{profile}","pid":{pid},"tid":{tid},"ts":{START_US}'
            file.write(event("thread_name", "__metadata", "M", rest, compact({"name": name})))
            file.write(
                event("Profile", PROFILER, "P", rest, f'{{"data":{{"startTime":{START_US}}}}}')
            )
        now = START_US
        while size < megabytes * 10**6:
            new_nodes = range(known + 1, min(known + 200, node_count) + 1)
            known += len(new_nodes)
            nodes = ",".join(
                f'{{"callFrame":{application.frames[node]},"id":{node}'
                + (f',"parent":{application.parents[node]}}}' if node > 1 else "}")
                for node in new_nodes
            )
            for pid, tid, _, profile in THREADS:
                text = application.random.choice(timelines).replace("<time>", str(now // chunk_us))
                size += file.write(text.replace("<task>", f'"pid":{pid},"tid":{tid}'))
                samples = (
                    application.samples(chunk_size, known)
                    if new_nodes
                    else application.random.choice(blocks)
                )
                data = f'"cpuProfile":{{"nodes":[{nodes}],"samples":[{samples}]}}'
                arguments = f'{{"data":{{{data},"timeDeltas":[{delta_text}]}}}}'
                rest = f'"id":"{profile}","pid":{pid},"tid":{tid + 50},"ts":{now + chunk_us}'
                size += file.write(event("ProfileChunk", PROFILER, "P", rest, arguments))
                total += chunk_size
            now += chunk_us
        file.write("\n]}\n")
    return total
