"""Large protobuf inputs for the benchmarks."""

import random
from pathlib import Path

FUNCTIONS = 30_000
CALL_SITES = 4
PERIOD_NS = 10_000_000
CODE_START = 0x400000


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out + bytes([value]))


def nested(number: int, body: bytes) -> bytes:
    return bytes([number << 3 | 2]) + varint(len(body)) + body


def numbers(**fields: int) -> bytes:
    """Varint fields, each named by "f" and its number."""
    return b"".join(bytes([int(name[1:]) << 3]) + varint(value) for name, value in fields.items())


def tables(rng: random.Random) -> bytes:
    strings = ["", "samples", "count", "cpu", "nanoseconds", "/srv/shop"]
    parts = [nested(1, numbers(f1=1, f2=2)), nested(1, numbers(f1=3, f2=4))]
    parts += [nested(11, numbers(f1=3, f2=4)), numbers(f12=PERIOD_NS)]
    end = CODE_START + (FUNCTIONS * CALL_SITES + 1) * 64
    parts.append(nested(3, numbers(f1=1, f2=CODE_START, f3=end, f5=5, f7=1, f8=1, f9=1, f10=1)))
    for function in range(1, FUNCTIONS + 1):
        parts.append(nested(5, numbers(f1=function, f2=len(strings), f4=len(strings) + 1, f5=10)))
        package = f"shop/internal/part{function % 200}"
        strings += [f"{package}.(*Service).step{function}", f"{package}/step{function}.go"]
    for site in range(1, FUNCTIONS * CALL_SITES + 1):
        lines = nested(4, numbers(f1=(site - 1) // CALL_SITES + 1, f2=11 + site % CALL_SITES))
        if rng.random() < 0.2:
            lines = nested(4, numbers(f1=rng.randint(1, 500), f2=12)) + lines
        parts.append(nested(4, numbers(f1=site, f2=1, f3=CODE_START + site * 64) + lines))
    return b"".join(parts + [nested(6, text.encode()) for text in strings])


def write_pprof(path: Path, megabytes: int) -> int:
    """A fleet's merged CPU profile, in which most stacks occur once. Returns the sample count."""
    rng = random.Random(1)

    def calls(depth: int) -> bytes:
        return b"".join(varint(rng.randint(1, FUNCTIONS * CALL_SITES)) for _ in range(depth))

    # A stack is a server's loop, a request handler and library code, and is stored leaf first.
    loops = [calls(8) for _ in range(8)]
    handlers = [calls(rng.randint(8, 30)) + rng.choice(loops) for _ in range(5_000)]
    libraries = [calls(rng.randint(1, 8)) for _ in range(20_000)]
    values = {n: nested(2, varint(n) + varint(n * PERIOD_NS)) for n in range(1, 100)}
    ending, total = tables(rng), 0
    with path.open("wb") as file:
        while not total or file.tell() + len(ending) < megabytes * 1_000_000:
            counts = rng.choices(list(values), [n**-2.0 for n in values], k=2_000)
            total += sum(counts)
            file.writelines(
                nested(2, nested(1, rng.choice(libraries) + rng.choice(handlers)) + values[count])
                for count in counts
            )
        file.write(ending)
    return total
