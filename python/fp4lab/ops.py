"""The `auto` kernels and the quantizers, as the PyTorch operators torch.ops.fp4lab.*.

They run on the device of their tensors, CPU or GPU, and on its current stream. Their kernels are C
(python/operators/); the functions here only arrange the arguments.
"""

import math
from ctypes import POINTER, c_int
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from fp4lab._library import checked
from fp4lab._packed import Packed, pack, unpack
from fp4lab._quantized import RECIPES, Quantized, Recipe
from fp4lab._registry import register
from fp4lab._structs import DIVIDES

__all__ = [
    "Activations",
    "Packed",
    "Weights",
    "convert_weights",
    "factor",
    "linear",
    "moe",
    "mxfp4_mm",
    "nvfp4_dual",
    "nvfp4_gemm",
    "pack",
    "quantize",
    "unpack",
]

register()
_linear = torch.ops.fp4lab.linear.default
_moe = torch.ops.fp4lab.moe.default
_mxfp4_mm = torch.ops.fp4lab.mxfp4_mm.default
_nvfp4_gemm = torch.ops.fp4lab.nvfp4_gemm.default
_nvfp4_dual = torch.ops.fp4lab.nvfp4_dual.default
_quantize = torch.ops.fp4lab.quantize.default
_ask_form = checked("fp4_torch_reads_plain", c_int, POINTER(c_int))
# By fp4_activation, with the usual limit.
_ACTIVATIONS = {"silu": (0, math.inf), "gpt-oss": (1, 7.0), "relu2": (2, math.inf)}
_DIVIDING = frozenset(name for name in RECIPES if Recipe.named(name).scaling == DIVIDES)


def linear(
    x: Tensor,
    weights: Packed,
    bias: Tensor | None = None,
    invariant: bool = False,
    *,
    constant_weights: bool = False,
) -> Tensor:
    """x·weightsᵀ + bias in bf16, for the bf16 `x` [..., K], which is not quantized.

    With `invariant`, a token's bits do not depend on the other tokens, or on their number.
    `constant_weights` promises that no work still on the stream writes the weights or the bias. The
    kernel then starts to fetch them while that work drains. It changes no bit of the result.
    """
    if not isinstance(weights, Packed):
        raise TypeError(f"weights is a {type(weights).__name__}, not the result of `pack`")
    data, factors, format, shape, divides, _ = weights
    if len(shape) != 2:
        raise ValueError(f"the weights are a stack {list(shape)}, which `moe` takes")
    y: Tensor = _linear(
        x, data, format == "nvfp4", shape[0], factors, divides, bias, invariant, constant_weights
    )
    return y


def moe(
    x: Tensor,
    ids: Tensor,
    routing_weights: Tensor,
    gate_up: Packed,
    down: Packed,
    activation: str = "silu",
    *,
    limit: float | None = None,
    gate_up_bias: Tensor | None = None,
    down_bias: Tensor | None = None,
    invariant: bool = True,
    constant_weights: bool = False,
) -> Tensor:
    """The experts of one layer, for the bf16 `x` [..., H] and its routing [..., top].

    `gate_up` is [E, 2I, H], packed with `gate`, or [E, I, H] for "relu2". `down` is [E, H, I].
    The biases are bf16 [E, rows], in the checkpoint's order. An id that is no expert's adds
    nothing. `limit` is 7 for "gpt-oss" unless given. The last two are as in `linear`.
    """
    if not isinstance(gate_up, Packed) or not isinstance(down, Packed):
        raise TypeError("gate_up and down must be results of `pack`")
    if activation not in _ACTIVATIONS:
        raise ValueError(f"the activation is {activation!r}, not one of {', '.join(_ACTIVATIONS)}")
    number, usual_limit = _ACTIVATIONS[activation]
    first, first_factors, format, first_shape, first_divides, gate = gate_up
    second, second_factors, second_format, shape, divides, second_gate = down
    if (gate is None) != (activation == "relu2") or second_gate is not None:
        raise ValueError(
            "pack gate_up with `gate` unless the activation is relu2, and down without"
        )
    if len(shape) != 3 or first_shape != (shape[0], shape[2] * (2 if gate else 1), shape[1]):
        raise ValueError(
            f"gate_up is {list(first_shape)} and down is {list(shape)}, but they must be "
            f"[E, {'2I' if gate else 'I'}, H] and [E, H, I]"
        )
    if format != second_format:
        raise ValueError(f"gate_up is {format}, but down is {second_format}")
    if first_divides != divides and first_factors is not None and second_factors is not None:
        raise ValueError("the tensor scales of gate_up and down must all multiply, or all divide")
    y: Tensor = _moe(
        x, ids, routing_weights,
        first, first_factors, gate_up_bias,
        second, second_factors, down_bias,
        format == "nvfp4", shape[0], shape[2], first_divides or divides,
        number, usual_limit if limit is None else limit, gate == "interleaved",
        invariant, constant_weights,
    )  # fmt: skip
    return y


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
    on Hopper, for twice the memory. Only the int8 kernel needs that, and `auto` takes it only if
    your own tuning table says so.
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


class Activations(NamedTuple):
    """What `quantize` gives. It unpacks as three values, and also knows `divides`."""

    data: Tensor
    scales: Tensor
    tensor_scale: Tensor | None

    @property
    def divides(self) -> bool:
        """Whether the tensor scale divides the values, rather than multiplying them."""
        return isinstance(self, _DividedActivations)


class _DividedActivations(Activations):
    __slots__ = ()


def factor(a: Activations | Quantized[Any], b: Activations | Quantized[Any]) -> Tensor:
    """What the tensor scales of two operands multiply their product by, as an f32 beside `a`."""
    product = torch.ones((), dtype=torch.float64, device=a.data.device)
    for operand in (a, b):
        if operand.tensor_scale is not None:
            scale = torch.as_tensor(operand.tensor_scale, dtype=torch.float32).reshape(())
            product = product / scale if operand.divides else product * scale
    return product.float()


def quantize(
    x: Tensor,
    recipe: str = "mx-even",
    layout: Literal["plain", "aiter-scales", "blocked"] = "plain",
    tensor_scale: Tensor | None = None,
) -> Activations:
    """Codes, scales in `layout`, and the tensor scale of a recipe with two levels, from bf16.

    `tensor_scale` is a calibrated one, as an f32 on the device.
    """
    data, scales, derived = _quantize(x, recipe, layout, tensor_scale)
    result = _DividedActivations if recipe in _DIVIDING else Activations
    return result(data, scales, tensor_scale if derived.dim() else derived)


def mxfp4_mm(a: Tensor, b: Weights, *, constant_weights: bool = False) -> Tensor:
    """Quantizes the bf16 `a` [..., K] by mx-even, and gives a·bᵀ in bf16.

    `constant_weights` is as in `linear`.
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

    `factor` is one f32 on the device, as the function of that name gives it. A stack of weights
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
