"""A few seconds of everyday Python: JSON, regular expressions, sorting, compiling, compressing."""

import argparse
import ast
import json
import re
import zlib
from collections import Counter
from pathlib import Path


def work(source: str) -> int:
    words = Counter(re.findall(r"\w+", source))
    rows = [{"word": word, "count": count, "letters": list(word)} for word, count in words.items()]
    text = json.dumps(sorted(rows, key=lambda row: str(row["word"]).lower()), indent=1)
    tree = ast.parse(source)
    compile(tree, "argparse", "exec")
    return len(json.loads(text)) + len(zlib.compress(ast.unparse(tree).encode()))


if __name__ == "__main__":
    for _ in range(70):
        work(Path(argparse.__file__).read_text())
