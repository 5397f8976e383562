"""Where a function runs. Unlike a submission's worker, this leaves the process as it was."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from fp4lab.submission._copies import bytes_at
from fp4lab.submission._devices import Card
from fp4lab.submission._without_gpu import _CudaIsCpu


class _WithoutGpu(_CudaIsCpu):
    """Code that asks for "cuda" gets the CPU, and code that follows its inputs finds them there."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Iterable[type],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if getattr(func, "__self__", None) is torch.Tensor.device:
            return func(*args)
        return super().__torch_function__(func, types, args, kwargs)


class Cpu:
    graph_stream = None

    def __init__(self, stands_in: bool) -> None:
        """`stands_in`: for a GPU that is not there."""
        self._stands_in = stands_in

    def wrap(self, start: int, size: int) -> torch.Tensor:
        return bytes_at(start, size)

    @contextlib.contextmanager
    def on(self, stream: int | None) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if "triton" in sys.modules:
                from fp4lab.submission._interpreter import interpreting

                stack.enter_context(interpreting())
            if self._stands_in:
                stack.enter_context(_WithoutGpu())
            yield

    def recover(self) -> None:
        pass


Device = Cpu | Card


@functools.cache
def _card(index: int) -> Card:
    return Card(has_hip=False)


def open_device(name: str | None, is_timed: bool) -> Device:
    if name not in (None, "cpu", "cuda"):
        raise ValueError(f'device is "cpu", or "cuda" for the current GPU, not {name!r}')
    if torch.cuda.is_available() and name != "cpu":
        return _card(torch.cuda.current_device())
    return Card(has_hip=False) if name == "cuda" else Cpu(stands_in=name is None and not is_timed)
