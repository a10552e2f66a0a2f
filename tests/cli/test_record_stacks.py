"""Recorded stacks are the program's own, however it was built, or admit to being cut."""

import random
import re
import shutil

from record_case import PROGRAMS, RecordCase, needs_root, weight

MAIN = "^_start;.*;main"
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
BUILDS = [
    "",
    "-fno-PIE -no-pie",
    "-DSTATIC -static",
    "-DSTATIC -static-pie",
    "-fuse-ld=lld",
    "-fno-omit-frame-pointer",
    "-fcf-protection",
    f"-g {NO_TABLES}",
    NO_TABLES,
    f"{NO_TABLES} -fno-omit-frame-pointer",
]


class RecordStacksTest(RecordCase):
    def shape(self, mode, flags="", seconds=0.15, **options):
        return self.record(self.build(flags, **options), mode, seconds)

    def test_no_build_skips_a_frame_in_prologues_and_epilogues(self):
        self.require("ld.lld")
        for compiler in "gcc", "clang":
            for flags in BUILDS:
                with self.subTest(f"{compiler} {flags}"):
                    stacks = self.shape("tiny", flags, compiler=compiler)
                    chain = f"{MAIN};tiny;tiny_outer;tiny_middle"
                    self.assert_chain(stacks, "tiny_middle", chain)
                    self.assertEqual(
                        weight(stacks, "tiny_leaf"),
                        weight(stacks, "tiny_middle;tiny_leaf")
                        + weight(stacks, r"\[truncated\];tiny_leaf"),
                    )

    def test_inlined_frames_and_lines(self):
        self.assert_chain(self.shape("plain", "-g"), "spin", f"{MAIN};plain;folded_in;spin")
        source = (PROGRAMS / "shapes.c").read_text().splitlines()
        lines = self.report("--by", "line", "a.sonde")["lines"]
        call = next(row for row in lines if row["name"] == "folded_in")
        self.assertEqual(source[call["line"] - 1].strip(), "CALL(spin());")

    def test_tables_and_names_in_a_separate_debug_file(self):
        shutil.copy(self.build(f"-g {NO_TABLES}"), self.folder / "app")
        self.run_tool("objcopy", "--only-keep-debug", "app", "app.debug")
        self.run_tool("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
        stacks = self.record("./app", "plain", 0.15)
        self.assert_chain(stacks, "spin", f"{MAIN};plain;folded_in;spin")

    def test_stripped_code_is_grouped_by_function(self):
        symbols = self.run_tool("nm", self.build()).stdout
        spin, plain = (
            rf"app\+{int(re.search(rf'(?m)^(.*) t {name}$', symbols)[1], 16):#x}"
            for name in ("spin", "plain")
        )
        self.run_tool("strip", self.build(), "-o", "app")
        self.assert_chain(self.record("./app", "plain", 0.15), spin, f"{plain};{spin}")
        self.assertGreater(self.report("a.sonde")["quality"]["unnamed"], 100)

    def test_expressions(self):
        self.assert_chain(self.shape("realigned"), "spin", f"{MAIN};realigned;spin")

    def test_calls_through_the_plt(self):
        for flags in "", "-fuse-ld=lld":
            with self.subTest(flags):
                self.require("ld.lld")
                stacks = self.shape("linked", flags, 0.3)
                self.assert_chain(stacks, "linked|.*pthread_getspecific.*", f"{MAIN};linked", 0.98)

    def test_signal_frames(self):
        for flags in "", "-DSTATIC -static":
            with self.subTest(flags):
                stacks = self.shape("signalled", flags)
                self.assert_chain(stacks, "spin", f"{MAIN};signalled;.*;handler;spin")

    def test_generated_code_with_a_frame_pointer(self):
        chain = rf"{MAIN};generated;(run_generated;)?\[jit\]\+0x\w+;spin"
        self.assert_chain(self.shape("generated"), "spin", chain)

    def test_cut_stacks_keep_their_cause(self):
        for mode, flags, frames, cause in (
            ("alternate", "", "handler;spin", "stack_switch"),
            ("coroutine", "", "plain;spin", "stack_switch"),
            ("frameless", "-fno-omit-frame-pointer", r"\[jit\]\+0x\w+;spin", "jit_code"),
        ):
            with self.subTest(mode):
                self.assert_cut(self.shape(mode, flags), frames, cause)

    def test_damaged_tables_give_no_false_stack(self):
        image = bytearray(self.build().read_bytes())
        sections = self.run_tool("readelf", "-SW", self.build()).stdout
        place = re.search(r"\.eh_frame +\w+ +\w+ (\w+) (\w+)", sections)
        start, size = int(place[1], 16), int(place[2], 16)
        image[start : start + size] = random.Random(1).randbytes(size)
        (self.folder / "app").write_bytes(image)
        (self.folder / "app").chmod(0o755)
        self.assert_chain(self.record("./app", "plain", 0.15), "spin", f"{MAIN};plain;spin", 0)

    def test_go(self):
        self.require("go")
        self.environment.update(CGO_ENABLED="0", GOCACHE=str(self.builds / "go"), GOFLAGS="")
        for flags in "", "-s -w":
            with self.subTest(flags):
                self.run_tool("go", "build", "-ldflags", flags, "-o", "app", PROGRAMS / "busy.go")
                chain = "^runtime.goexit;runtime.main;main.main;main.outer;main.foldedIn;main.spin"
                self.assert_chain(self.record("./app"), "main.spin", chain)

    def test_rust(self):
        self.require("rustc")
        self.run_tool("rustc", "-O", "-g", "-o", "app", PROGRAMS / "busy.rs")
        chain = f"{MAIN};.*;busy::main;busy::outer;busy::spin"
        self.assert_chain(self.record("./app"), "busy::spin", chain)

    @needs_root
    def test_kernel_frames_follow_user_frames(self):
        stacks = self.shape("in_kernel")
        self.assert_chain(stacks, "vfs_read", f"{MAIN};in_kernel;.*do_syscall_64;.*vfs_read")
