"""A submission's exceptions as single lines."""

import traceback
from collections.abc import Iterator
from pathlib import Path

from fp4lab._library import UnsupportedError


class ContractError(Exception):
    """The file is no submission, or what it returned is no result."""


def _causes(exception: BaseException | None) -> Iterator[BaseException]:
    """Triton wraps what a kernel raises."""
    for _ in range(16):
        if exception is None:
            return
        yield exception
        exception = exception.__cause__


def obstacle(exception: BaseException, on_card: bool) -> str | None:
    """Why the submission cannot run on this machine, if that is what the exception shows."""
    for cause in _causes(exception):
        if isinstance(cause, ModuleNotFoundError) and cause.name == "reference":
            return "it needs the leaderboard's reference.py: put a copy beside it"
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            return f"it needs the Python package '{cause.name}', which is not installed"
        if isinstance(cause, UnsupportedError):
            return str(cause)
        words = str(cause)
        if not on_card and any(sign in words for sign in _SIGNS_OF_NO_GPU):
            return f"it needs a GPU: {words.splitlines()[0]}"
    return None


# From Triton and PyTorch.
_SIGNS_OF_NO_GPU = (
    "not supported in interpreter mode",
    "active drivers",
    "no NVIDIA driver",
    "No CUDA GPUs",
    "No HIP GPUs",
    "not compiled with CUDA",
)


def describe(exception: BaseException, file: Path, is_loading: bool) -> str:
    if isinstance(exception, ContractError):
        return str(exception)
    line, last = None, exception
    for last in _causes(exception):
        for frame, number in traceback.walk_tb(last.__traceback__):
            line = number if frame.f_code.co_filename == str(file) else line
    place = f" at line {line}" if line else ""
    words = f": {last}" if str(last) else ""
    return f"{'loading ' if is_loading else ''}it raised {type(last).__name__}{place}{words}"
