"""Checks the tables of processed profiles, each named ANYTHING-of-TOTAL.json."""

import json
import sys
from pathlib import Path


def check_table(table, **limits):
    """Every column has the table's length, and those named hold rows below their limit."""
    for name, column in table.items():
        assert not isinstance(column, list) or len(column) == table["length"], name
    for name, limit in limits.items():
        assert all(row is None or 0 <= row < limit for row in table[name]), name


def check_shared(profile):
    shared = profile["shared"]
    strings = len(shared["stringArray"])
    size = {name: table["length"] for name, table in shared.items() if name != "stringArray"}
    stacks, frames = shared["stackTable"], shared["frameTable"]
    check_table(stacks, frame=size["frameTable"])
    check_table(
        frames,
        func=size["funcTable"],
        nativeSymbol=size["nativeSymbols"],
        category=len(profile["meta"]["categories"]),
    )
    check_table(shared["funcTable"], name=strings, source=size["sources"])
    check_table(shared["resourceTable"], name=strings, lib=len(profile["libs"]))
    check_table(shared["nativeSymbols"], name=strings, libIndex=len(profile["libs"]))
    check_table(shared["sources"], filename=strings)
    depths = [frames["inlineDepth"][frame] for frame in stacks["frame"]]
    for row, prefix in enumerate(stacks["prefix"]):
        assert prefix is None or prefix < row
        assert depths[row] == 0 or depths[prefix] == depths[row] - 1


def check(path):
    profile = json.loads(path.read_text(encoding="utf-8"))
    check_shared(profile)
    shared, threads = profile["shared"], profile["threads"]
    assert 0 < len(threads) == len({str(thread["tid"]) for thread in threads})
    main_pids = [thread["pid"] for thread in threads if thread["isMainThread"]]
    assert len(main_pids) == len(set(main_pids))
    total = 0
    for thread in threads:
        samples = thread["samples"]
        check_table(samples, stack=shared["stackTable"]["length"])
        assert all(delta >= 0 for delta in samples["timeDeltas"])
        total += sum(samples["weight"]) if samples["weight"] else samples["length"]
        categories = len(profile["meta"]["categories"])
        check_table(thread["markers"], name=len(shared["stringArray"]), category=categories)
    for counter in profile["counters"]:
        check_table(counter["samples"])
        assert threads[counter["mainThreadIndex"]]["pid"] == counter["pid"]
    assert total == int(path.stem.split("-of-")[1]), path


for argument in sys.argv[1:]:
    check(Path(argument))
