"""PyTorch's view of the memory and streams of the device that the harness opens."""

import contextlib
import ctypes
from collections.abc import Iterator
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import torch

from fp4lab._library import UnsupportedError
from fp4lab.submission import _without_gpu
from fp4lab.submission._copies import bytes_at
from fp4lab.submission._failures import FOR_AMD


def _require_fp4() -> None:
    if not hasattr(torch, "float4_e2m1fn_x2"):
        raise UnsupportedError(f"PyTorch {torch.__version__} has no FP4 type; 2.9 and later do")


class Cpu:
    graph_stream = None
    has_fp4_units = False

    def __init__(self, is_for_amd: bool, wraps_casts: bool) -> None:
        _require_fp4()
        _without_gpu.install(is_for_amd)
        if find_spec("triton"):
            from fp4lab.submission import _interpreter

            self._amendments = _interpreter.interpreting(wraps_casts)
            self._amendments.__enter__()

    def wrap(self, start: int, size: int) -> torch.Tensor:
        return bytes_at(start, size)

    def on(self, stream: int | None) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def recover(self) -> None:
        pass


class Card:
    def __init__(self, has_hip: bool) -> None:
        _require_fp4()
        if not torch.cuda.is_available():
            raise UnsupportedError(
                f"PyTorch {torch.__version__} cannot use this GPU; --target interpreter needs none"
            )
        if has_hip and not torch.version.hip:
            raise UnsupportedError(FOR_AMD)
        torch.ones(1, device="cuda")  # creates the context
        self.has_fp4_units = torch.cuda.get_device_capability() >= (9, 5)  # which is gfx950
        # PyTorch's own streams do not synchronise with the default stream, and this one must.
        handle = ctypes.c_void_p()
        cuda: Any = torch.cuda  # whose stubs leave these untyped
        cuda.check_error(cuda.cudart().cudaStreamCreate(ctypes.addressof(handle)))
        self.graph_stream = handle.value
        self._stream = cuda.ExternalStream(handle.value)
        # The harness records graphs without PyTorch knowing, so their memory is kept apart.
        self._pool = torch.cuda.MemPool()

    def wrap(self, start: int, size: int) -> torch.Tensor:
        interface = {"shape": (size,), "typestr": "|u1", "data": (start, False), "version": 2}
        return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")

    @contextlib.contextmanager
    def on(self, stream: int | None) -> Iterator[None]:
        if stream is None:
            with torch.cuda.stream(torch.cuda.default_stream()):
                yield
        else:
            with torch.cuda.stream(self._stream), torch.cuda.use_mem_pool(self._pool):
                yield

    def recover(self) -> None:
        """A launch that a recording refused leaves an error, which PyTorch's next one raises."""
        with contextlib.suppress(RuntimeError):
            torch.ones(1, device="cuda")


Device = Cpu | Card
