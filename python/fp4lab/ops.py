"""The `auto` kernels and the quantizers, as the PyTorch operators torch.ops.fp4lab.*.

They run on the device of their tensors, CPU or GPU, and on its current stream. Their kernels are C
(python/operators/); the functions here only arrange the arguments.
"""

from ctypes import POINTER, c_char_p, c_int
from itertools import count, takewhile
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from fp4lab._fakes import FAKES
from fp4lab._library import UnsupportedError, checked, function
from fp4lab._quantized import Quantized

__all__ = ["Weights", "convert_weights", "mxfp4_mm", "nvfp4_dual", "nvfp4_gemm", "quantize"]


def _register() -> None:
    try:
        checked("fp4_torch_register")()
    except UnsupportedError as error:
        raise ImportError(str(error)) from None
    name_at = function("fp4_torch_name", c_char_p, c_int)
    schema_at = function("fp4_torch_schema", c_char_p, c_int)
    for index in takewhile(name_at, count()):
        name = name_at(index).decode()
        tags = [torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides]
        if name == "convert_weights":  # it waits for the device
            tags.append(torch.Tag.cudagraph_unsafe)
        torch.library.define(f"fp4lab::{name}", schema_at(index).decode(), tags=tags)
        torch.library.register_fake(f"fp4lab::{name}", FAKES[name])


_register()
_mxfp4_mm = torch.ops.fp4lab.mxfp4_mm.default
_nvfp4_gemm = torch.ops.fp4lab.nvfp4_gemm.default
_nvfp4_dual = torch.ops.fp4lab.nvfp4_dual.default
_quantize = torch.ops.fp4lab.quantize.default
_ask_form = checked("fp4_torch_reads_plain", c_int, POINTER(c_int))


class Weights(NamedTuple):
    """A matrix B, or a stack of them, in the forms that the kernels read."""

    data: Tensor | None
    scales: Tensor | None
    shuffled_data: Tensor | None  # aiter-weight, for MXFP4 alone
    shuffled_scales: Tensor | None  # aiter-scales for MXFP4, and blocked for NVFP4


def _reads_plain(tensor: Tensor) -> bool:
    answer = c_int()
    with torch.cuda.device(tensor.get_device()):
        _ask_form(tensor.get_device(), answer)
    return bool(answer)


def _settled(tensor: Tensor) -> Tensor:
    """Contiguous and aligned, which a slice or a mapped file may not be."""
    if tensor.is_contiguous() and (tensor.is_cpu or tensor.data_ptr() % 256 == 0):
        return tensor
    return tensor.view(torch.uint8).clone(memory_format=torch.contiguous_format).view(tensor.dtype)


def convert_weights(data: Tensor, scales: Tensor, *, keep_plain: bool = False) -> Weights:
    """Converts a checkpoint's plain [N, K/2] or [L, N, K/2] codes and their scales, once.

    The result holds MXFP4 weights in the one form that their device reads. `keep_plain` keeps both
    on Hopper, for twice the memory, which lets a large M take the int8 kernel.
    """
    is_nvfp4 = Quantized(data, scales).format == "nvfp4"
    stays_plain = is_nvfp4 or _reads_plain(data)
    plain = (_settled(data), _settled(scales)) if stays_plain or keep_plain else (None, None)
    if stays_plain and not is_nvfp4:
        shuffled = (None, None)
        if data.is_cuda:
            torch.cuda.current_stream(data.device).synchronize()
    else:  # this waits for the stream too, so that the result counts as constant
        shuffled = torch.ops.fp4lab.convert_weights(data, scales)
    return Weights(plain[0], plain[1], None if is_nvfp4 else shuffled[0], shuffled[1])


def quantize(
    x: Tensor,
    recipe: str = "mx-even",
    layout: Literal["plain", "aiter-scales", "blocked"] = "plain",
    tensor_scale: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Codes, scales in `layout`, and the tensor scale of a recipe with two levels, from bf16.

    `tensor_scale` is a calibrated one, as an f32 on the device.
    """
    data, scales, derived = _quantize(x, recipe, layout, tensor_scale)
    return data, scales, tensor_scale if derived.dim() else derived


def mxfp4_mm(a: Tensor, b: Weights, *, constant_weights: bool = False) -> Tensor:
    """Quantizes the bf16 `a` [..., K] by mx-even, and gives a·bᵀ in bf16.

    `constant_weights` promises that no work still on the stream writes the weights. The kernel then
    starts to fetch them while that work drains.
    """
    if b.shuffled_data is None and b.shuffled_scales is not None:
        raise ValueError("the weights are NVFP4, not MXFP4")
    c: Tensor = _mxfp4_mm(a, *b, constant_weights)
    return c


_NOT_NVFP4 = "the weights are MXFP4, not NVFP4"


def nvfp4_gemm(
    a: Tensor,
    a_scales: Tensor,
    b: Weights,
    factor: Tensor | None = None,
    *,
    out_dtype: torch.dtype = torch.float16,
    constant_weights: bool = False,
) -> Tensor:
    """factor · a·bᵀ, for the codes `a` [..., K/2] with their plain scales.

    `factor` is one f32 on the device: the product of the two tensor scales. A stack of weights
    takes an `a` of [L, M, K/2].
    """
    data, scales, shuffled, blocked = b
    if shuffled is not None or blocked is None:
        raise ValueError(_NOT_NVFP4)
    c: Tensor = _nvfp4_gemm(a, a_scales, data, scales, blocked, factor, out_dtype, constant_weights)
    return c


def nvfp4_dual(
    a: Tensor,
    a_scales: Tensor,
    b1: Weights,
    b2: Weights,
    factors: Tensor | None = None,
    *,
    out_dtype: torch.dtype = torch.float16,
    constant_weights: bool = False,
) -> Tensor:
    """silu(factors[0] · a·b1ᵀ) ⊙ (factors[1] · a·b2ᵀ), otherwise as `nvfp4_gemm`."""
    w1, s1, shuffled1, t1 = b1
    w2, s2, shuffled2, t2 = b2
    if shuffled1 is not None or shuffled2 is not None or t1 is None or t2 is None:
        raise ValueError(_NOT_NVFP4)
    c: Tensor = _nvfp4_dual(
        a, a_scales, w1, s1, t1, w2, s2, t2, factors, out_dtype, constant_weights
    )
    return c
