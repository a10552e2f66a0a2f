"""Records a stripped program that then disappears, as if it were on another machine."""

import json
import re
import uuid

from record_case import RecordCase, weight

FULL = "main;plain;folded_in;spin"
WITHOUT_INLINED = "main;plain;spin"


class NamingCase(RecordCase):
    def setUp(self):
        super().setUp()
        self.environment["DEBUGINFOD_CACHE_PATH"] = str(self.folder / "cache")
        self.symbols = self.folder / "symbols"
        self.symbols.mkdir()

    def ship(self, flags=""):
        """Leaves the stripped ./app. Returns the unstripped program."""
        program = self.build(f"-g -Wl,--build-id=sha1 {flags}")
        self.run_tool("strip", program, "-o", "app")
        return program

    def record_elsewhere(self, flags=""):
        program = self.ship(flags)
        self.record("--no-symbolize", "./app", "plain", "0.1")
        (self.folder / "app").unlink()
        return program

    def build_id(self, program):
        return re.search(r"Build ID: (\w+)", self.run_tool("readelf", "-n", program).stdout)[1]

    def debug_file(self, program, name="symbols/any name"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.run_tool("objcopy", "--only-keep-debug", program, path)
        return path

    def breakpad_file(self, program, base=0):
        guid = uuid.UUID(bytes_le=bytes.fromhex(self.build_id(program))[:16]).hex.upper()
        lines = [f"MODULE Linux x86_64 {guid}0 app", "FILE 1 shapes.c"]
        listing = self.run_tool("nm", "-S", program).stdout
        for start, size, name in re.findall(r"^(\w+) (\w+) [tT] (.+)", listing, re.M):
            place = f"{int(start, 16) - base:x} {int(size, 16):x}"
            lines += [f"FUNC {place} 0 {name}", f"{place} 77 1"]
        path = self.symbols / f"app/{guid}0/app.sym"
        path.parent.mkdir(parents=True)
        path.write_text("\n".join(lines) + "\n")
        return path

    def symbolize(self, *arguments, source="a.sonde"):
        """The program's row of the result. The named profile is b.sonde."""
        self.result = self.sonde("symbolize", source, "--json", "-o", "b.sonde", *arguments)
        modules = json.loads(self.result.stdout)["modules"]
        return next(module for module in modules if module["name"] == "app")

    def assert_named(self, chain=FULL, *arguments):
        self.assert_chain(self.stacks(*arguments or ["b.sonde"]), "spin", chain)

    def assert_unnamed(self, capture="b.sonde"):
        stacks = self.stacks(capture)
        self.assertEqual(weight(stacks, "main|plain|spin"), 0)
        self.assertGreater(weight(stacks, r"app\+0x\w+"), 20)
