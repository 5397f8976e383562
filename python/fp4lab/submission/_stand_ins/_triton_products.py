"""aiter's products in Triton. They read their operands by their strides.

Those for a bf16 A quantize it first. A `w` that is preshuffled has 16 rows in each of its own.
"""

import torch
from torch import Tensor

from fp4lab.submission._stand_ins._configs import Config, config_for, count_splits
from fp4lab.submission._stand_ins._operands import (
    by_strides,
    plain_scales,
    plain_weights,
    product,
    require,
    stand_in,
)
from fp4lab.submission._stand_ins._quantizers import quantized

Operand = tuple[Tensor, Tensor]


def _operand(codes: Tensor, scales: Tensor, role: str, has_bands: bool = False) -> Operand:
    rows, half = codes.shape
    if has_bands:
        plain = plain_scales(by_strides, scales, f"{role}_scales", rows, half // 16)
    else:
        plain = by_strides(scales, f"{role}_scales", rows, half // 16)
    return by_strides(codes, role, rows, half), plain


def _preshuffled(w: Tensor, w_scales: Tensor) -> Operand:
    return _operand(plain_weights(by_strides(w, "w", *w.shape), 16 * len(w)), w_scales, "w", True)


def _multiply(
    a: Operand,
    b: Operand,
    family: str,
    dtype: torch.dtype,
    y: Tensor | None,
    config: Config | None,
    skip_reduce: bool = False,
) -> Tensor:
    (m, half), n = a[0].shape, len(b[0])
    require(b[0].shape[1] == half, f"x has K = {2 * half}, but w has K = {2 * b[0].shape[1]}")
    splits = count_splits(config or config_for(family, m, n, half)[0], half)
    if skip_reduce and splits > 1:
        parts = zip(*(each.chunk(splits, 1) for each in (*a, *b)), strict=True)
        return torch.stack([product(part[:2], part[2:], torch.float32) for part in parts])
    if y is None:
        return product(a, b, dtype)
    require(len(y) >= m and y.shape[1] >= n, f"y is {list(y.shape)}, not [{m}, {n}]")
    y[:m, :n] = product(a, b, y.dtype)
    return y


@stand_in
def gemm_a16wfp4(
    x: Tensor,
    w: Tensor,
    w_scales: Tensor,
    atomic_add: bool = False,
    dtype: torch.dtype = torch.bfloat16,
    y: Tensor | None = None,
    config: Config | None = None,
) -> Tensor:
    a, b = quantized(x), _operand(w, w_scales, "w")
    if atomic_add and y is not None:
        return y.add_(_multiply(a, b, "A16WFP4", y.dtype, None, config))
    return _multiply(a, b, "A16WFP4", dtype, y, config)


@stand_in
def gemm_a16wfp4_preshuffle(
    x: Tensor,
    w: Tensor,
    w_scales: Tensor,
    prequant: bool = True,
    dtype: torch.dtype = torch.bfloat16,
    y: Tensor | None = None,
    config: Config | None = None,
    skip_reduce: bool = False,
) -> Tensor:
    require(prequant, "aiter has no form without prequant")
    a, b = quantized(x), _preshuffled(w, w_scales)
    return _multiply(a, b, "A16WFP4_PRESHUFFLED", dtype, y, config, skip_reduce)


@stand_in
def gemm_afp4wfp4(
    x: Tensor,
    w: Tensor,
    x_scales: Tensor,
    w_scales: Tensor,
    dtype: torch.dtype = torch.bfloat16,
    y: Tensor | None = None,
    config: Config | None = None,
    skip_reduce: bool = False,
) -> Tensor:
    a, b = _operand(x, x_scales, "x"), _operand(w, w_scales, "w")
    return _multiply(a, b, "AFP4WFP4", dtype, y, config, skip_reduce)


@stand_in
def gemm_afp4wfp4_preshuffled_scales(
    x: Tensor,
    w: Tensor,
    x_scales: Tensor,
    w_scales: Tensor,
    dtype: torch.dtype = torch.bfloat16,
    y: Tensor | None = None,
    config: Config | None = None,
) -> Tensor:
    require(len(x) >= 32, f"M is {len(x)}, but shuffled scales need 32 or more")
    a, b = _operand(x, x_scales, "x", True), _operand(w, w_scales, "w", True)
    return _multiply(a, b, "AFP4WFP4", dtype, y, config)


@stand_in
def gemm_afp4wfp4_preshuffle(
    x: Tensor,
    w: Tensor,
    x_scales: Tensor,
    w_scales: Tensor,
    dtype: torch.dtype = torch.bfloat16,
    y: Tensor | None = None,
    config: Config | None = None,
    use_aot: bool = True,
    skip_reduce: bool = False,
) -> Tensor:
    """Below M = 32, `x_scales` are plain."""
    a, b = _operand(x, x_scales, "x", len(x) >= 32), _preshuffled(w, w_scales)
    return _multiply(a, b, "AFP4WFP4_PRESHUFFLED", dtype, y, config, skip_reduce)
