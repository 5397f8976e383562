"""Finding and loading the C library, and its status codes as exceptions."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

QUIET_SECONDS = 5  # long work says that it goes on after this time, and at each doubling of it


def _find_native() -> Path:
    package = Path(__file__).resolve().parent
    named = os.environ.get("FP4LAB_NATIVE")
    places = [Path(named)] if named else [package / "native", _in_checkout(package)]
    for place in places:
        if (place / "libfp4lab.so").is_file():
            return place.resolve()
    raise ImportError(f"there is no libfp4lab.so in {places[-1]}; 'make python' builds it")


def _in_checkout(package: Path) -> Path:
    return package.parent.parent / "build" / "python" / "native"


NATIVE = _find_native()
COMMAND = NATIVE / "fp4lab"

# Every fp4_* function of reference/, kernels/, variants/ and experiments/ (but not of its cli/).
library = ctypes.CDLL(str(NATIVE / "libfp4lab.so"))


class UnsupportedError(RuntimeError):
    """The request is valid, but this build or machine does not serve it."""


class Error(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char * 512),)


# By fp4_status.
_EXCEPTIONS = {1: ValueError, 2: UnsupportedError, 3: MemoryError, 4: OSError}


def function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    """A C function, given the ctypes of its result and parameters."""
    return ctypes.CFUNCTYPE(result, *parameters)((name, library))


def checked(name: str, *parameters: Any) -> Callable[..., None]:
    """A C function that returns a status and takes an fp4_error last, as one that raises."""
    raw = function(name, ctypes.c_int, *parameters, ctypes.POINTER(Error))

    def call(*arguments: Any) -> None:
        error = Error()
        if status := raw(*arguments, error):
            raise _EXCEPTIONS.get(status, RuntimeError)(error.text.decode(errors="replace"))

    return call


def interruptibly(work: Callable[[], Result]) -> Result:
    """Runs `work` on a thread of its own, since Python handles no Ctrl-C during a C call.

    Work that is interrupted runs on unheard, so it must hold all the memory that it uses.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    start, due = time.monotonic(), QUIET_SECONDS
    while not outcome.done():  # a signal that lands on another thread wakes no wait
        if (elapsed := time.monotonic() - start) >= due:
            print(f"fp4lab: still working after {elapsed:.0f} s", file=sys.stderr)
            due *= 2
        wait([outcome], timeout=0.1)
    return outcome.result()


VERSION: str = function("fp4_build_version", ctypes.c_char_p)().decode()
COMMIT: str = function("fp4_build_commit", ctypes.c_char_p)().decode()
