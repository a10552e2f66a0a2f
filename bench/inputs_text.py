"""Large V8 logs, perf script text and folded stacks of an imaginary server.

The same size gives the same bytes. Each writer returns the number of samples.
"""

import random
from collections.abc import Callable, Iterator
from itertools import accumulate, count
from pathlib import Path

Stack = list[int]  # function numbers, outermost first

FUNCTIONS = 20_000
STACKS = 30_000
BATCH = 500
CODE_START, CODE_SIZE = 0x3A5C_0004_0000, 0x300
PACKAGES = ["http", "router", "orm", "auth", "template", "queue", "metrics", "zip"]
ACTIONS = ["read", "check", "build", "send", "scan", "copy", "sort", "apply"]
THINGS = ["Header", "Row", "Plan", "Chunk", "Route", "Value", "Entry"]


def name(function: int) -> str:
    return f"{ACTIONS[function % 8]}{THINGS[function % 7]}{function // 56}"


def package(function: int) -> str:
    return PACKAGES[function // 40 % len(PACKAGES)]


def symbol(function: int) -> str:
    return f"{package(function)}::{THINGS[function // 7 % 7]}Store::{name(function)}"


def call_stacks(rng: random.Random) -> list[Stack]:
    """A walk that returns from a few frames and calls a few more, as a program does."""
    callees = [rng.sample(range(FUNCTIONS), 6) for _ in range(FUNCTIONS)]
    stack, stacks = list(range(8)), []
    for _ in range(STACKS):
        del stack[max(8, len(stack) - 1 - int(rng.expovariate(1 / 4))) :]
        for _ in range(rng.randint(1, 10 if len(stack) < 40 else 4)):
            stack.append(rng.choice(callees[stack[-1]]))
        stacks.append(stack.copy())
    rng.shuffle(stacks)
    return stacks


def batches(render: Callable[[Stack], str]) -> Iterator[list[str]]:
    """Endless rendered stacks, of which a few are hot."""
    rng = random.Random(7)
    texts = [render(stack) for stack in call_stacks(rng)]
    heat = list(accumulate((rank + 10) ** -0.9 for rank in range(len(texts))))
    while True:
        yield rng.choices(texts, cum_weights=heat, k=BATCH)


def write(path: Path, megabytes: int, head: str, parts: Iterator[tuple[str, int]]) -> int:
    samples = 0
    with open(path, "wb") as file:
        file.write(head.encode())
        for text, added in parts:
            file.write(text.encode())
            samples += added
            if file.tell() >= megabytes * 1_000_000:
                break
    return samples


def code_creation(function: int, microsecond: int, tier: str) -> str:
    script = f"/srv/shop/{package(function)}/unit{function // 40}.js"
    place = f"{script}:{function % 40 * 17 + 1}:{function % 5 * 2 + 3}"
    kind = {"~": 10, "^": 11, "*": 13}[tier]
    return (
        f"code-creation,JS,{kind},{microsecond},{CODE_START + function * CODE_SIZE:#x},{CODE_SIZE},"
        f"{name(function)} {place},{0x1F00_0000_0000 + function * 56:#x},{tier}\n"
    )


def write_v8_log(path: Path, megabytes: int) -> int:
    """Functions are compiled again between ticks, as long as the log lasts."""
    addresses = [f"{CODE_START + f * CODE_SIZE + f % 700 + 8:#x}" for f in range(FUNCTIONS)]

    def render(stack: Stack) -> str:
        callers = ",".join(addresses[function] for function in stack[-2::-1])
        return f"tick,{addresses[stack[-1]]},%d,0,0x0,0,{callers}\n"

    def parts() -> Iterator[tuple[str, int]]:
        for number, batch in enumerate(batches(render), 1):
            start = number * BATCH * 1000
            again = code_creation(number * 37 % FUNCTIONS, start, "^*"[number % 2])
            yield again + "".join(batch) % tuple(range(start, start + BATCH * 1000, 1000)), BATCH

    head = "v8-version,11,3,244,8,-node.16,0\nv8-platform,linux,linux\nprofiler,begin,1000\n"
    head += "".join(code_creation(function, function, "~") for function in range(FUNCTIONS))
    return write(path, megabytes, head, parts())


def write_perf_script(path: Path, megabytes: int) -> int:
    lines = [
        f"\t{0x1000 + f * CODE_SIZE + f % 700:16x} {symbol(f)}+{f % 700:#x}"
        f" (/srv/shop/lib/lib{package(f)}.so)\n"
        for f in range(FUNCTIONS)
    ]

    def parts() -> Iterator[tuple[str, int]]:
        numbers = count()
        for batch in batches(lambda stack: "".join(lines[f] for f in reversed(stack))):
            yield "".join(
                f"worker {n % 8}  4100/{4100 + n % 8}  [{n % 4:03}] {5000 + n / 8000:.6f}:"
                f"    1001001 cpu-clock:pppH: \n{frames}\n"
                for frames, n in zip(batch, numbers)
            ), BATCH

    return write(path, megabytes, "", parts())


def write_folded(path: Path, megabytes: int) -> int:
    """Like the unsorted files of many runs, one after another."""
    symbols = [symbol(function) for function in range(FUNCTIONS)]
    counts = [1 + 40 // (1 + position % 97) for position in range(BATCH)]
    parts = (
        ("".join(f"{stack} {weight}\n" for stack, weight in zip(batch, counts)), sum(counts))
        for batch in batches(lambda stack: ";".join(symbols[function] for function in stack))
    )
    return write(path, megabytes, "", parts)
