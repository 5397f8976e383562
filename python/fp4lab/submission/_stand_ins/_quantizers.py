"""aiter's quantizers, layouts and decoders."""

import enum
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import fp4lab
from fp4lab.submission._journal import Absent, cannot
from fp4lab.submission._stand_ins._operands import require, round_up, stand_in

_CODES, _SCALES = torch.float4_e2m1fn_x2, torch.float8_e8m0fnu

DTYPES = {
    **{"fp4x2": _CODES, "fp8_e8m0": _SCALES, "fp8": torch.float8_e4m3fn},
    **{"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32},
    **{f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(torch, f"uint{bits}") for bits in (8, 32, 64)},
}


class QuantType(enum.IntEnum):
    No = 0
    per_Tensor = 1
    per_Token = 2
    per_1x32 = 3
    per_1x128 = 4
    per_128x128 = 5


def quantized(x: Tensor) -> tuple[Tensor, Tensor]:
    """Not mx-aiter, which skips NaN: quantizing the tuple's B must give its scales, all of them."""
    require(x.ndim == 2, f"x is {list(x.shape)}, not a matrix")
    q = fp4lab.quantize(x, "mx-even")
    return q.data.view(torch.uint8), q.scales.view(torch.uint8)


def _shuffled(scales: Tensor) -> Tensor:
    shuffled = fp4lab.to_layout(scales, "aiter-scales", padding=127)
    return shuffled.view(round_up(len(scales), 256), -1)


@stand_in
def dynamic_mxfp4_quant(x: Tensor, scaling_mode: str = "even") -> tuple[Tensor, Tensor]:
    """Its scales are column-major, which a kernel that takes only their address must mind."""
    codes, scales = quantized(x)
    by_columns = scales.new_empty(scales.shape[::-1]).T
    return codes, by_columns.copy_(scales)


class Typed:
    """`fp4_utils` has another of that name, which returns PyTorch's types."""

    @staticmethod
    @stand_in
    def dynamic_mxfp4_quant(
        x: Tensor, scaling_mode: str = "even", shuffle: bool = False
    ) -> tuple[Tensor, Tensor]:
        codes, scales = quantized(x)
        return codes.view(_CODES), (_shuffled(scales) if shuffle else scales).view(_SCALES)


def per_1x32_f4_quant_triton(
    x: Tensor, scale: None = None, quant_dtype: torch.dtype = _CODES, shuffle: bool = False
) -> tuple[Tensor, Tensor]:
    require(quant_dtype == _CODES, f"quant_dtype is {quant_dtype}, not fp4x2")
    return Typed.dynamic_mxfp4_quant(x, shuffle=shuffle)


def get_triton_quant(qType: QuantType) -> Callable[..., Any]:
    if qType == QuantType.No:
        return lambda x, *arguments, **options: (x, None)
    if qType == QuantType.per_1x32:
        return per_1x32_f4_quant_triton
    return Absent(f"it needs aiter: there is no stand-in for the quantizer {qType.name}")


@stand_in
def e8m0_shuffle(scale: Tensor | None) -> Tensor | None:
    if scale is None or scale.dtype == torch.float32:
        return scale
    require(scale.ndim == 2, f"scale is {list(scale.shape)}, not a matrix")
    return _shuffled(scale)


@stand_in
def shuffle_weight(x: Tensor, layout: tuple[int, int] = (16, 16), use_int4: bool = False) -> Tensor:
    if tuple(layout) != (16, 16) or use_int4 or x.element_size() != 1:
        cannot("it needs aiter: the stand-in for shuffle_weight has only (16, 16), for bytes")
    require(x.shape[-2] % 16 == 0 and x.shape[-1] % 32 == 0, f"{list(x.shape)} is not whole tiles")
    rows = x.view(torch.uint8).reshape(-1, x.shape[-1])
    shuffled = fp4lab.to_layout(rows, "aiter-weight").view(x.shape).view(x.dtype)
    vars(shuffled)["is_shuffled"] = True
    return shuffled


@stand_in
def mxfp4_to_f32(x: Tensor) -> Tensor:
    codes = x.view(torch.uint8)
    blocks = torch.nn.functional.pad(codes.flatten(), (0, -codes.numel() % 16)).view(-1, 16)
    values = fp4lab.dequantize((blocks, torch.full_like(blocks[:, :1], 127)))
    return values.flatten()[: 2 * codes.numel()].view(*x.shape[:-1], -1)


@stand_in
def e8m0_to_f32(scale_e8m0_biased: Tensor) -> Tensor:
    return scale_e8m0_biased.view(_SCALES).float()
