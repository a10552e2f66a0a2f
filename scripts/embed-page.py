#!/usr/bin/env python3
"""Puts the viewer together as one page, and writes C source that holds it.

Usage: scripts/embed-page.py WEB_FOLDER OUTPUT DEPFILE
"""

import base64
import hashlib
import json
import re
import sys
from pathlib import Path
from urllib.parse import quote

BOOT = 'import "sonde/main.js";'


def compact(script: str) -> str:
    """Without the comments that have their lines to themselves."""
    comment = r"^[ \t]*(/\*\*(?:(?!\*/).)*\*/|//[^\n]*)[ \t]*\n"
    return re.sub(comment, "", script, flags=re.M | re.S)


def data_url(script: str) -> str:
    # A URL loses its line ends, and "<" could end the element that holds it.
    return "data:text/javascript," + quote(compact(script), safe=" !$&'()*+,/:;=>?@[]^`{|}")


def digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def assemble(web: Path) -> str:
    modules = {
        f"sonde/{path.relative_to(web)}": data_url(path.read_text("utf-8"))
        for path in sorted(web.rglob("*.js"))
    }
    imports = json.dumps({"imports": modules})
    style = compact("".join(path.read_text("utf-8") for path in sorted(web.rglob("*.css"))))
    policy = (
        f"default-src 'none'; script-src data: {digest(imports)} {digest(BOOT)}; "
        f"style-src {digest(style)}; img-src data:; connect-src 'self'; base-uri 'none'; "
        "form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>sonde</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<script type="importmap">{imports}</script>
<script type="module">{BOOT}</script>
</head>
<body>
{(web / "index.html").read_text("utf-8")}
<script type="application/gzip" id="sonde-data"></script>
</body>
</html>
"""


def main(web: Path, output: Path, depfile: Path) -> None:
    # Long literals compile faster than lists of numbers.
    escaped = "".join(
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
        for byte in assemble(web).encode()
    )
    declaration = "const char sonde_viewer_page[]"
    output.write_text(f'extern {declaration};\n{declaration} = "{escaped}";\n', "ascii")
    # Folders are listed too, so that a new file is noticed.
    inputs = " ".join(str(path).replace(" ", "\\ ") for path in [web, *web.rglob("*")])
    depfile.write_text(f"{output}: {inputs}\n", "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
