"""Lets PyTorch code that was written for a GPU run on the CPU."""

import logging
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode

from fp4lab._library import UnsupportedError


def _moved(value: Any) -> Any:
    name = value.type if isinstance(value, torch.device) else value
    return "cpu" if isinstance(name, str) and name.partition(":")[0] == "cuda" else value


class _CudaIsCpu(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Iterable[type],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is torch.Tensor.cuda:
            return args[0]
        if getattr(func, "__self__", None) is torch.Tensor.is_cuda:
            return True
        if func is torch._scaled_mm:
            raise UnsupportedError("it needs a GPU: torch._scaled_mm has no block scales on a CPU")
        options = {name: _moved(value) for name, value in (kwargs or {}).items()}
        return func(*map(_moved, args), **options)


def _refuse_extension(*arguments: object, **options: object) -> NoReturn:
    raise UnsupportedError("it needs a GPU: it builds a CUDA or HIP extension")


def install() -> None:
    """For the rest of the process."""
    logging.getLogger("torch.utils.cpp_extension").disabled = True  # it warns that there is no GPU
    from torch.utils import cpp_extension

    _CudaIsCpu().__enter__()  # type: ignore[no-untyped-call]
    vars(torch.cuda)["synchronize"] = lambda device=None: None
    vars(cpp_extension).update(load=_refuse_extension, load_inline=_refuse_extension)
