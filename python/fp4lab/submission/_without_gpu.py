"""Lets PyTorch code that was written for a GPU run on the CPU."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from fp4lab.submission._journal import Absent, cannot, journal
from fp4lab.submission._memory import memory


def _moved(value: Any) -> Any:
    name = value.type if isinstance(value, torch.device) else value
    return "cpu" if isinstance(name, str) and name.partition(":")[0] == "cuda" else value


def _is_asked_by_library(depth: int) -> bool:
    """PyTorch and this package must go on seeing the machine as it is."""
    caller = sys._getframe(depth + 1).f_globals.get("__name__", "")
    return str(caller).partition(".")[0] in ("torch", "triton", "fp4lab")


class _CudaIsCpu(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Iterable[type],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        attribute = getattr(func, "__self__", None)
        if func in (torch.Tensor.cuda, torch.Tensor.pin_memory, torch.Tensor.record_stream):
            return args[0]
        if attribute is torch.Tensor.is_cuda:
            return True
        if attribute is torch.Tensor.device and not _is_asked_by_library(1):
            return torch.device("cuda", 0)
        if func is torch.Tensor.get_device:
            return 0
        if func is torch.Tensor.data_ptr:
            memory.expose(args[0])
        if getattr(func, "__name__", "").startswith(("_scaled_mm", "_scaled_grouped_mm")):
            cannot(f"it needs a GPU: there is no stand-in for {func.__name__} in this form")
        options = {name: _moved(value) for name, value in (kwargs or {}).items()}
        if isinstance(options.get("device"), int):
            options["device"] = "cpu"
        options.pop("pin_memory", None)
        return func(*map(_moved, args), **options)


class _Queue(contextlib.nullcontext[None]):
    """A stream, an event or a device's context. Everything here has ended when it returns."""

    cuda_stream = 0

    def __init__(self, *arguments: object, **options: object) -> None:
        super().__init__()

    def _pass(self, *arguments: object, **options: object) -> "_Queue":
        return self

    record = record_event = synchronize = wait = wait_event = wait_stream = query = _pass

    def elapsed_time(self, end: object) -> float:
        return 1.0


def _card(is_for_amd: bool) -> dict[str, Any]:
    """`torch.cuda`, with the leaderboard's card in it."""
    name, units, major, minor = ("MI355X", 256, 9, 5) if is_for_amd else ("B200", 148, 10, 0)
    properties = SimpleNamespace(name=name, multi_processor_count=units, major=major, minor=minor)
    if is_for_amd:
        properties.gcnArchName = "gfx950"
    properties.warp_size = 64 if is_for_amd else 32
    queues = "Event Stream current_stream default_stream device set_device stream synchronize"
    graphs = "CUDAGraph graph make_graphed_callables"
    # Each name gets an object of its own, or importing Dynamo fails.
    return {
        **{each: type(each, (_Queue,), {}) for each in queues.split()},
        **{each: Absent("it needs a GPU: it records a graph") for each in graphs.split()},
        "_lazy_init": Absent("it needs a GPU: it uses a part of torch.cuda that has no stand-in"),
        "current_device": lambda: 0,
        "device_count": lambda: int(not _is_asked_by_library(1)),
        "get_device_capability": lambda device=None: (major, minor),
        "get_device_name": lambda device=None: name,
        "get_device_properties": lambda device=None: properties,
        "is_available": lambda: not _is_asked_by_library(1),
    }


def _eager(model: Any = None, **options: object) -> Any:
    journal.inlined.add("torch.compile")
    return model or _eager


def install(is_for_amd: bool) -> None:
    """For the rest of the process."""
    logging.getLogger("torch.utils.cpp_extension").disabled = True  # it warns that there is no GPU
    from torch.utils import cpp_extension

    from fp4lab.submission import _hip

    _CudaIsCpu().__enter__()  # type: ignore[no-untyped-call]
    vars(torch.cuda).update(_card(is_for_amd))
    vars(torch)["compile"] = _eager
    refusal = Absent(
        "it needs a GPU: it builds an extension, and only HIP in load_inline runs here"
    )
    builder = _hip.in_place_of(cpp_extension.load_inline) if is_for_amd else refusal
    vars(cpp_extension).update(load=refusal, load_inline=builder)
