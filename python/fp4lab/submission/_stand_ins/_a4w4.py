"""aiter's products in assembly and Composable Kernel. They read their operands by address."""

import functools
import sys
from typing import Any

import torch
from torch import Tensor

from fp4lab.submission._journal import cannot
from fp4lab.submission._stand_ins._operands import (
    by_address,
    plain_scales,
    plain_weights,
    product,
    require,
    round_up,
    stand_in,
)

UNITS = 256  # an MI355X's


def _multiply(
    a: Tensor, b: Tensor, a_scale: Tensor, b_scale: Tensor, out: Tensor, is_shuffled: bool | None
) -> Tensor:
    (m, half), n = a.shape, len(b)
    require(b.shape[1] == half, f"A is {list(a.shape)}, but B is {list(b.shape)}")
    require(len(out) >= m and out.shape[1] == n, f"out is {list(out.shape)}, not [{m}, {n}]")
    if out.dtype != torch.bfloat16:
        cannot(f"it needs aiter: the stand-ins for gemm_a4w4 write only bf16, not {out.dtype}")
    weights = by_address(b, "B", n, half)
    out[:m] = product(
        (by_address(a, "A", m, half), plain_scales(by_address, a_scale, "A_scale", m, half // 16)),
        (
            plain_weights(weights, n) if is_shuffled else weights,
            plain_scales(by_address, b_scale, "B_scale", n, half // 16),
        ),
        out.dtype,
    )
    return out


def _refuse_epilogue(bias: Tensor | None, alpha: float | None, beta: float | None) -> None:
    if bias is not None or alpha not in (None, 1) or beta:
        cannot("it needs aiter: the stand-ins for gemm_a4w4 have no bias, alpha or beta")


def get_padded_m(M: int, N: int, K: int, gl: int) -> int:
    """The next M for which a table may have a row: in fine steps, or a power of two."""
    if gl:
        return 1 << (M - 1).bit_length()
    return round_up(M, 16 if M <= 256 else 32 if M <= 1024 else 64 if M <= 4096 else 128)


@functools.lru_cache(maxsize=1024)
def get_GEMM_config(M: int, N: int, K: int) -> dict[str, Any] | None:
    """Its table is empty until a submission fills it."""
    table: dict[Any, dict[str, Any]] = vars(get_GEMM_config).setdefault("gemm_dict", {})
    sizes = M, get_padded_m(M, N, K, 0), get_padded_m(M, N, K, 1)
    return next(filter(None, (table.get((UNITS, size, N, K)) for size in sizes)), None)


@stand_in
def gemm_a4w4(
    A: Tensor,
    B: Tensor,
    A_scale: Tensor,
    B_scale: Tensor,
    bias: Tensor | None = None,
    dtype: torch.dtype = torch.bfloat16,
    alpha: float | None = 1.0,
    beta: float | None = 0.0,
    bpreshuffle: bool | None = True,
) -> Tensor:
    _refuse_epilogue(bias, alpha, beta)
    m, n, half = A.numel() // A.shape[-1], len(B), A.shape[-1]
    module = sys.modules.get("aiter.ops.gemm_op_a4w4", sys.modules[__name__])
    config = module.get_GEMM_config(m, n, 2 * half)  # which submissions replace
    is_assembly = config is None or "_ZN" in config["kernelName"]
    out = A.new_empty((round_up(m, 32), n), dtype=dtype)
    _multiply(A.view(m, half), B, A_scale, B_scale, out, bpreshuffle or not is_assembly)
    return out[:m].view(*A.shape[:-1], n)


@stand_in
def gemm_a4w4_asm(
    A: Tensor,
    B: Tensor,
    A_scale: Tensor,
    B_scale: Tensor,
    out: Tensor,
    kernelName: str,
    bias: Tensor | None = None,
    alpha: float | None = 1.0,
    beta: float | None = 0.0,
    bpreshuffle: bool | None = True,
    log2_k_split: int | None = None,
) -> Tensor:
    _refuse_epilogue(bias, alpha, beta)
    return _multiply(A, B, A_scale, B_scale, out, bpreshuffle)


@stand_in
def gemm_a4w4_blockscale(
    XQ: Tensor, WQ: Tensor, x_scale: Tensor, w_scale: Tensor, Out: Tensor, splitK: int = 0
) -> Tensor:
    return _multiply(XQ, WQ, x_scale, w_scale, Out, is_shuffled=True)


@stand_in
def gemm_a4w4_blockscale_tune(
    XQ: Tensor,
    WQ: Tensor,
    x_scale: Tensor,
    w_scale: Tensor,
    Out: Tensor,
    kernelId: int,
    splitK: int = 0,
) -> Tensor:
    return _multiply(XQ, WQ, x_scale, w_scale, Out, is_shuffled=True)
