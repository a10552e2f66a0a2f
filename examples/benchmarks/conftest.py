"""One capture for each test of pytest, through libsonde and ctypes:

pytest --profile profiles -k compress
sonde report --span iteration profiles/test_compression.py__test_compress_9_.sonde
"""

import ctypes
import functools
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import pytest


@functools.cache
def libsonde() -> ctypes.CDLL:
    library = ctypes.CDLL("libsonde.so.1")
    library.sonde_span_begin.restype = ctypes.c_uint64
    library.sonde_iteration_end.argtypes = [ctypes.c_uint64, ctypes.c_char_p, ctypes.c_uint64]
    library.sonde_iteration_end.restype = None
    library.sonde_stop_recording.restype = ctypes.c_char_p
    library.sonde_recording_error.restype = ctypes.c_char_p
    return library


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--profile", metavar="FOLDER", help="record each test into this folder")


@pytest.fixture(autouse=True)
def recording(request: pytest.FixtureRequest) -> Iterator[None]:
    folder = request.config.getoption("--profile")
    if not folder:
        yield
        return
    options = (ctypes.c_char_p * 3)(b"--output", os.fsencode(folder), None)
    if libsonde().sonde_start_recording(request.node.nodeid.encode(), options) != 0:
        pytest.fail(os.fsdecode(libsonde().sonde_recording_error()))
    yield
    if libsonde().sonde_stop_recording() is None:
        pytest.fail(os.fsdecode(libsonde().sonde_recording_error()))


@pytest.fixture
def iteration(request: pytest.FixtureRequest) -> Callable[[int], AbstractContextManager[None]]:
    """Marks the measured part of a test, given the number of operations in it."""

    @contextmanager
    def measure(operations: int) -> Iterator[None]:
        span = libsonde().sonde_span_begin() if request.config.getoption("--profile") else 0
        yield
        if span:
            libsonde().sonde_iteration_end(span, b"iteration", operations)

    return measure
