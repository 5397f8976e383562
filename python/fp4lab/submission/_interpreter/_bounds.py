"""Holds each load, store and atomic to the tensors that the kernel was given."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from fp4lab.submission._journal import SLACK, KernelFault, cannot, journal
from fp4lab.submission._memory import Span, memory

# A program that gets this far is spinning on a flag, which no other program can set meanwhile.
_MOST_ATOMICS = 20_000


@dataclass
class _Launch:
    spans: list[Span] = field(default_factory=list)
    makes_pointers: bool = False  # from integers, so they may lead to any tensor
    atomics: int = 0  # of the running program


_launch = _Launch()


def _spans(name: str, value: Any) -> Iterator[Span]:
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _spans(f"{name}[{index}]", item)
    elif isinstance(value, torch.Tensor):
        yield memory.span(value.untyped_storage(), name)
    elif hasattr(value, "base"):  # a descriptor, or a tensor under another type
        yield from _spans(name, value.base)


@contextlib.contextmanager
def within(arguments: dict[str, Any]) -> Iterator[None]:
    _launch.spans = [span for name, value in arguments.items() for span in _spans(name, value)]
    _launch.makes_pointers = False
    yield


def begin_program() -> None:
    _launch.atomics = 0


def _stop(verb: str, size: int, address: int, span: Span) -> None:
    where = f"byte {address - span.start} of {span.name}, which has {span.bytes} bytes"
    journal.stop(KernelFault(f"{verb} {size} bytes out of bounds: {where}"))


def _admit(verb: str, pointers: Any, mask: Any) -> Any:
    """The mask, without the lanes of an overread that is let pass."""
    addresses = pointers.data.astype(np.int64)
    wanted = np.broadcast_to(np.asarray(mask.data, bool), addresses.shape)
    used, size = addresses[wanted], max(1, pointers.get_element_ty().primitive_bitwidth // 8)
    if _launch.makes_pointers or not used.size:
        return mask
    low, high = int(used.min()), int(used.max()) + size
    if any(s.start <= low and high <= s.start + s.bytes for s in _launch.spans):
        return mask
    holds = [
        (s.start <= addresses) & (addresses + size <= s.start + s.bytes) for s in _launch.spans
    ]
    strays = addresses[wanted & ~np.any(holds, 0)]
    if not strays.size:
        return mask

    def distance(span: Span) -> int:
        return max(span.start - low, low - span.start - span.bytes + 1, 0)

    meant = min(_launch.spans, key=distance)
    is_near = meant.start - SLACK <= low and high <= meant.start + meant.bytes + SLACK
    if verb != "reads" or memory.is_guarded or not is_near:
        _stop(verb, size, int(strays.min()), meant)
    return TensorHandle(wanted & np.any(holds, 0), mask.dtype)


def _count_atomic() -> None:
    _launch.atomics += 1
    if _launch.atomics > _MOST_ATOMICS:
        cannot("it needs a GPU: its programs wait for one another, and here they run one at a time")


def amend(patch: Callable[[Any, str, Any], None]) -> None:
    builder = InterpreterBuilder
    load, store = builder.create_masked_load, builder.create_masked_store
    update, swap = builder.create_atomic_rmw, builder.create_atomic_cas

    def create_masked_load(self: Any, pointers: Any, mask: Any, *rest: Any, **more: Any) -> Any:
        if rest and rest[-1] is True:  # volatile
            _count_atomic()
        return load(self, pointers, _admit("reads", pointers, mask), *rest, **more)

    def create_masked_store(self: Any, pointers: Any, values: Any, mask: Any, *rest: Any) -> Any:
        return store(self, pointers, values, _admit("writes", pointers, mask), *rest)

    def create_atomic_rmw(self: Any, how: Any, to: Any, values: Any, mask: Any, *rest: Any) -> Any:
        _count_atomic()
        return update(self, how, to, values, _admit("updates", to, mask), *rest)

    def create_atomic_cas(self: Any, pointers: Any, *rest: Any) -> Any:
        _count_atomic()
        _admit("updates", pointers, self.get_int1(True))
        return swap(self, pointers, *rest)

    def create_int_to_ptr(self: Any, integers: Any, kind: Any) -> Any:
        _launch.makes_pointers = True
        return self.create_bitcast(integers, kind)

    for method in (
        *(create_masked_load, create_masked_store),
        *(create_atomic_rmw, create_atomic_cas, create_int_to_ptr),
    ):
        patch(builder, method.__name__, method)
