"""Tests for conftest.py to record."""

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager

import pytest

TEXT = " ".join(str(number * number) for number in range(20_000)).encode()


@pytest.mark.parametrize("level", [1, 9])
def test_compress(level: int, iteration: Callable[[int], AbstractContextManager[None]]) -> None:
    assert zlib.decompress(zlib.compress(TEXT, level)) == TEXT
    with iteration(5):
        for _ in range(5):
            zlib.compress(TEXT, level)


def test_checksum() -> None:
    assert zlib.crc32(b"") == 0
