"""Copies of the harness's buffers that live and die as PyTorch's tensors do.

Submissions keep a view of the weights, and take the same `data_ptr()` for the same weights. That is
sound, since memory that is held is neither rewritten nor given out again. The harness does both.
"""

import ctypes
import weakref
from collections import defaultdict
from dataclasses import dataclass

import torch

from fp4lab._library import checked
from fp4lab.submission._journal import SLACK
from fp4lab.submission._memory import memory

_ALIGNMENT = 256

_allocate = checked("fp4_fenced_allocate", ctypes.c_int64, ctypes.POINTER(ctypes.c_void_p))


def bytes_at(start: int, size: int) -> torch.Tensor:
    return torch.frombuffer((ctypes.c_uint8 * size).from_address(start), dtype=torch.uint8)


@dataclass
class _Block:
    start: int
    storage: "weakref.ref[torch.UntypedStorage] | None" = None

    @property
    def is_held(self) -> bool:
        return self.storage is not None and self.storage() is not None


class Copies:
    """A block that nothing holds is used again, as PyTorch's allocator would use it."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[str, int], list[_Block]] = defaultdict(list)
        self._lent: list[tuple[int, int, int]] = []  # the original, the copy and their size

    def _free_block(self, name: str, size: int) -> _Block:
        blocks = self._blocks[name, size]
        if all(block.is_held for block in blocks):
            start = ctypes.c_void_p()
            _allocate(size + -size % _ALIGNMENT + (0 if memory.is_guarded else SLACK), start)
            blocks.append(_Block(start.value or 0))
        return next(block for block in blocks if not block.is_held)

    def lend(self, name: str, start: int, size: int) -> torch.Tensor:
        block = self._free_block(name, size)
        ctypes.memmove(block.start, start, size)
        self._lent.append((start, block.start, size))
        tensor = bytes_at(block.start, size)
        block.storage = weakref.ref(tensor.untyped_storage())
        return tensor

    def write_back(self) -> None:
        """So that the harness sees the output, and any input that was changed."""
        while self._lent:
            ctypes.memmove(*self._lent.pop())
