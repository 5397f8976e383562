"""A Triton kernel for mxfp4-w4a16: checked, diagnosed, fixed and timed.

    python examples/triton_weight_only.py

Without a GPU it is checked in Triton's interpreter, and not timed.
"""

# Triton's decorators have no types where it is not installed.
# mypy: allow-untyped-decorators

import sys
from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

import fp4lab


@triton.jit
def dequantize(code: tl.tensor, scale: tl.tensor) -> tl.tensor:
    size = code & 7
    # From 1 up, a code's bits are the top of an f32's exponent and mantissa.
    value = tl.where(size < 2, size * 0.5, (size + 252 << 22).to(tl.float32, bitcast=True))
    step = tl.where(scale == 255, float("nan"), (scale << 23).to(tl.float32, bitcast=True))
    return (tl.where(code < 8, value, -value) * step).to(tl.bfloat16)


@triton.jit
def multiply(
    a: tl.tensor,
    data: tl.tensor,
    scales: tl.tensor,
    c: tl.tensor,
    m: int,
    n: int,
    K: tl.constexpr,
    EVEN_SHIFT: tl.constexpr,
) -> None:
    rows = tl.program_id(1).to(tl.int64) * 16 + tl.arange(0, 16)[:, None]
    cols = tl.program_id(0).to(tl.int64) * 32 + tl.arange(0, 32)[None, :]
    sums = tl.zeros((16, 32), tl.float32)
    for first in range(0, K, 256):
        k = first + tl.arange(0, 256)
        x = tl.load(a + rows * K + k[None, :], (rows < m) & (k[None, :] < K), other=0.0)
        at, inside = cols * K + k[:, None], (cols < n) & (k[:, None] < K)
        byte = tl.load(data + at // 2, inside, other=0).to(tl.int32)
        scale = tl.load(scales + at // 32, inside, other=127).to(tl.int32)
        code = byte >> (k[:, None] % 2 * 4 ^ EVEN_SHIFT) & 15
        sums = tl.dot(x, dequantize(code, scale), sums)
    tl.store(c + rows * n + cols, sums.to(tl.bfloat16), (rows < m) & (cols < n))


def linear(a: Tensor, b: fp4lab.Quantized[Tensor], even_shift: int = 0) -> Tensor:
    """Triton, with the weights dequantized in registers"""
    (m, k), n = a.shape, b.shape[0]
    c, grid = a.new_empty((m, n)), (triton.cdiv(n, 32), triton.cdiv(m, 16))
    multiply[grid](a, b.data.view(torch.uint8), b.scales.view(torch.uint8), c, m, n, k, even_shift)
    return c


def main() -> int:
    shapes = ["3x48x96", "17x32x1056"]
    first_try = partial(linear, even_shift=4)  # takes the even element from the high nibble
    fp4lab.check(first_try, "mxfp4-w4a16", shapes)
    if not fp4lab.check(linear, "mxfp4-w4a16", shapes):
        return 1
    if torch.cuda.is_available():
        return not fp4lab.bench(linear, "mxfp4-w4a16", "16x4096x4096", beside="*/auto")
    return 0


if __name__ == "__main__":
    sys.exit(main())
