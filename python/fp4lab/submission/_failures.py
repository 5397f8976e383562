"""A submission's exceptions as single lines."""

import re
import traceback
from collections.abc import Iterator
from pathlib import Path

from fp4lab._library import UnsupportedError
from fp4lab.submission._journal import SLACK, KernelFault, RejectedError


class ContractError(Exception):
    """The file is no submission, or what it returned is no result."""


def _causes(exception: BaseException | None) -> Iterator[BaseException]:
    """Triton wraps what a kernel raises, and so do submissions."""
    for _ in range(16):
        if exception is None:
            return
        yield exception
        exception = exception.__cause__ or exception.__context__


def obstacle(exception: BaseException, on_card: bool) -> str | None:
    """Why the submission cannot run on this machine, if that is what the exception shows."""
    if isinstance(exception, KernelFault):
        return None
    for cause in _causes(exception):
        if isinstance(cause, ModuleNotFoundError) and cause.name == "reference":
            return "it needs the leaderboard's reference.py: put a copy beside it"
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            return f"it needs the Python package '{cause.name}', which is not installed"
        if isinstance(cause, UnsupportedError):
            return str(cause)
        words = str(cause)
        if any(sign in words for sign in _SIGNS_OF_MISSING_TOOLS):
            return f"it cannot be built here: {words.splitlines()[0]}"
        if on_card and _AMD_OPTION.search(words):
            return FOR_AMD
        if not on_card and any(sign in words for sign in _SIGNS_OF_NO_GPU):
            return f"it needs a GPU: {words.splitlines()[0]}"
    return None


FOR_AMD = "it is written for an AMD card; --target interpreter runs it without one"

# From Triton, PyTorch and the loader.
_AMD_OPTION = re.compile("(waves_per_eu|matrix_instr_nonkdim|kpack) was specified but unrecognised")
_SIGNS_OF_MISSING_TOOLS = ("_HOME environment variable is not set", "Ninja is required")
_SIGNS_OF_NO_GPU = (
    "active drivers",
    "no NVIDIA driver",
    "No CUDA GPUs",
    "No HIP GPUs",
    "not compiled with CUDA",
    "CUDA error",
    "HIP error",
    "device type for generator",
    "from the 'CPU' backend",
    "not implemented for '",
    "cannot open shared object file",
)


def _place(exception: BaseException, file: Path) -> str:
    frames = traceback.walk_tb(exception.__traceback__)
    lines = [number for frame, number in frames if frame.f_code.co_filename == str(file)]
    return f" at line {lines[-1]}" if lines else ""


def _consequence(fault: str) -> str:
    """The last line of a run takes the words 'not notice' for an answer that is unknown."""
    read = re.search(r"reads \d+ bytes out of bounds: byte (-?\d+) of .*, which has (\d+)", fault)
    if read and -SLACK <= int(read[1]) < int(read[2]) + SLACK:
        return "the leaderboard itself would not notice, and --no-guards gives its answer"
    return "the leaderboard may not notice"


def describe(exception: BaseException, file: Path, is_loading: bool) -> str:
    if isinstance(exception, ContractError):
        return str(exception)
    if isinstance(exception, KernelFault):
        fault = str(exception)
        return f"while it was loaded, {fault}" if is_loading else f"{fault}; {_consequence(fault)}"
    place, last = _place(exception, file), exception
    while last.__cause__ and last.__cause__ is not exception:
        last = last.__cause__
        place = _place(last, file) or place
    if isinstance(last, RejectedError):
        return f"{'loading ' if is_loading else ''}it was refused{place}: {last}"
    words = f": {last}" if str(last) else ""
    return f"{'loading ' if is_loading else ''}it raised {type(last).__name__}{place}{words}"
