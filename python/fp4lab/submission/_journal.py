"""Whose fault it is when a submission goes wrong, decided where it goes wrong.

Submissions wrap much in `try`, and then fall back or raise an error of their own. A card would not
have raised what we raise, so it is also written down here, and counts whether it is caught or not.
"""

import contextlib
import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NoReturn

from fp4lab._library import UnsupportedError

# How far past a tensor a read is taken to be harmless: PyTorch carves tensors from larger blocks.
SLACK = 1 << 16


class UndecidedError(UnsupportedError):
    """What a card would make of this call's data is not known. Other calls may do."""


class KernelFault(RuntimeError):
    """A fault of the submission's that a card would not report, such as an overread."""


class RejectedError(RuntimeError):
    """What the real library or compiler would raise too, so the submission may catch it."""


@dataclass
class Journal:
    finding: UnsupportedError | KernelFault | None = None  # the first
    stand_ins: set[str] = field(default_factory=set)  # those that ran in this row
    inlined: set[str] = field(default_factory=set)  # those that any kernel may have called
    progress: ctypes.c_uint = field(default_factory=ctypes.c_uint)  # counts interpreted programs

    def stop(self, finding: UnsupportedError | KernelFault) -> NoReturn:
        self.finding = self.finding or finding
        raise finding

    @contextlib.contextmanager
    def reviewing(self) -> Iterator[None]:
        """Ends with the finding, if there was one, whatever became of it."""
        self.finding = None
        try:
            yield
        finally:
            finding, self.finding = self.finding, None
            if finding:
                raise finding


journal = Journal()


def cannot(reason: str) -> NoReturn:
    journal.stop(UnsupportedError(reason))


@contextlib.contextmanager
def ours(part: str) -> Iterator[None]:
    """Around our own work, where an exception that we did not mean is our fault."""
    try:
        yield
    except (KernelFault, RejectedError):
        raise
    except UnsupportedError as error:
        journal.stop(error)
    except Exception as error:
        failure = UnsupportedError(f"{part} cannot run it: {type(error).__name__}: {error}")
        failure.__cause__ = error
        journal.stop(failure)


class Absent:
    """Something that we cannot supply. It may be imported and kept, but not used."""

    __triton_builtin__ = True  # so that the compiler calls it, and does not blame the kernel

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        cannot(self._reason)

    __call__ = __getitem__ = __setitem__ = __iter__ = __fspath__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        self._refuse()
