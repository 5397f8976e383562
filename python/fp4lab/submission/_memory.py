"""The memory that kernels without a GPU may touch, under the names that their author knows."""

import weakref
from typing import NamedTuple

import torch


class Span(NamedTuple):
    start: int
    bytes: int
    name: str


class Memory:
    def __init__(self) -> None:
        self.is_guarded = True  # otherwise a read may stray by SLACK
        self._names = weakref.WeakKeyDictionary[torch.UntypedStorage, str]()
        self._exposed = weakref.WeakKeyDictionary[torch.UntypedStorage, str]()

    def name(self, tensor: torch.Tensor, name: str) -> None:
        """Of an item of the tuple. Its views go by that name too."""
        self._names[tensor.untyped_storage()] = name

    def span(self, storage: torch.UntypedStorage, otherwise: str) -> Span:
        return Span(storage.data_ptr(), storage.nbytes(), self._names.get(storage, otherwise))

    def expose(self, tensor: torch.Tensor) -> None:
        """Its address was taken, so a kernel may get it for as long as the storage lives."""
        kind = str(tensor.dtype).removeprefix("torch.")
        self._exposed.setdefault(tensor.untyped_storage(), f"its {kind} {list(tensor.shape)}")

    def exposed(self) -> list[Span]:
        return [self.span(storage, name) for storage, name in list(self._exposed.items())]


memory = Memory()
