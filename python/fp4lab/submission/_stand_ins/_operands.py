"""Marking a function as a stand-in, and reading its operands as a kernel would."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor

import fp4lab
from fp4lab.submission._journal import KernelFault, RejectedError, journal, ours

P = ParamSpec("P")
R = TypeVar("R")


def stand_in(function: Callable[P, R]) -> Callable[P, R]:
    name, signature = function.__name__, inspect.signature(function)

    @functools.wraps(function)
    def run(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            signature.bind(*arguments, **options)
        except TypeError as error:
            raise TypeError(f"{name}(): {error}") from None
        journal.stand_ins.add(name)
        with ours(f"the stand-in for {name}"), torch._C.DisableTorchFunction():
            return function(*arguments, **options)

    return run


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise RejectedError(complaint)


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step


def _window(tensor: Tensor, role: str, shape: tuple[int, int], strides: tuple[int, ...]) -> Tensor:
    require(tensor.element_size() == 1, f"{role} is {tensor.dtype}, and not of bytes")
    last = sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
    if last >= tensor.untyped_storage().nbytes() - int(tensor.storage_offset()):
        needed = f"{role} is {list(tensor.shape)}, but is read as {list(shape)}"
        journal.stop(KernelFault(f"a library's kernel would go past the end: {needed}"))
    return tensor.view(torch.uint8).as_strided(shape, strides)


def by_strides(tensor: Tensor, role: str, rows: int, cols: int) -> Tensor:
    """As a Triton kernel does, which has no FP4 or E8M0 type."""
    is_known = tensor.dtype not in (torch.float4_e2m1fn_x2, torch.float8_e8m0fnu)
    require(is_known, f"{role} is {tensor.dtype}, which Triton lacks: view it as torch.uint8")
    require(tensor.ndim == 2, f"{role} is {list(tensor.shape)}, not a matrix")
    return _window(tensor, role, (rows, cols), tensor.stride())


def by_address(tensor: Tensor, role: str, rows: int, cols: int) -> Tensor:
    return _window(tensor, role, (rows, cols), (cols, 1))


def plain_weights(shuffled: Tensor, rows: int) -> Tensor:
    return fp4lab.from_layout(shuffled, "aiter-weight", (rows, shuffled.numel() // rows))


def plain_scales(read: Callable[..., Tensor], given: Tensor, role: str, *shape: int) -> Tensor:
    """Of `aiter-scales`, in which 32 rows make a band. Bands of padding need not be there."""
    rows, cols = shape
    bands = read(given, role, round_up(rows, 32) // 32, 32 * round_up(cols, 8))
    padded = torch.nn.functional.pad(bands, (0, 0, 0, -len(bands) % 8))
    return fp4lab.from_layout(padded, "aiter-scales", shape)


def product(a: Any, b: Any, dtype: torch.dtype) -> Tensor:
    """Each operand is (codes, scales)."""
    result: Tensor = fp4lab.gemm(a, b, out_type=dtype)
    return result
