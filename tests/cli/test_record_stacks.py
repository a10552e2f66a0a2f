"""Recorded stacks are the program's own, however it was built."""

import shutil
import subprocess

from sonde_case import SondeCase

SOURCE = """
#include <time.h>
#define KEPT __attribute__((noinline))
volatile long sink;
KEPT void leaf(void) { for (int i = 0; i < 1000000; i++) sink++; }
KEPT void middle(void) { leaf(); sink++; }
KEPT void outer(void) { middle(); sink++; }
int main(void) { while (clock() < CLOCKS_PER_SEC / 10) outer(); }
"""
BUILDS = [
    "-fPIE -pie",
    "-fno-PIE -no-pie",
    "-static",
    "-fno-omit-frame-pointer",
    "-g -fno-asynchronous-unwind-tables -fno-unwind-tables",
]


class RecordStacksTest(SondeCase):
    def check_builds(self, compiler):
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        (self.folder / "app.c").write_text(SOURCE)
        for flags in BUILDS:
            with self.subTest(flags):
                build = [compiler, "-O2", *flags.split(), "app.c", "-o", "app"]
                subprocess.run(build, cwd=self.folder, check=True)
                self.sonde("record", "-F", 5000, "-f", "-o", "a.sonde", "./app")
                stacks = [stack for stack in self.stacks("a.sonde") if "leaf" in stack.split(";")]
                self.assertTrue(stacks)
                for stack in stacks:
                    self.assertRegex(stack, r"(^|;)_start;.*;main;outer;middle;leaf(;|$)")

    def test_gcc(self):
        self.check_builds("gcc")

    def test_clang(self):
        self.check_builds("clang")
