"""Triton: one kernel quantizes A, and another multiplies with tl.dot_scaled.

A submission for the leaderboard amd-mxfp4-mm. It takes any shape, and runs on any GPU:

    python -m fp4lab.submission examples/submissions/triton_dot_scaled.py --problem mxfp4-mm
"""

# Triton's decorators have no types where it is not installed.
# mypy: allow-untyped-decorators

import torch
import triton
import triton.language as tl
from task import input_t, output_t


@triton.jit
def mx_even(x: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The E2M1 codes and the E8M0 scale of each row of 32 floats."""
    bits = x.to(tl.uint32, bitcast=True)
    # As integers, NaN and Inf are the largest. The addition carries from a significand of 1.75.
    field = ((tl.max(bits & 0x7FFFFFFF, axis=1) + 0x200000) >> 23).to(tl.int32)
    exponent = tl.maximum(field - 129, -127)
    scale = (exponent + 127).to(tl.uint8)
    y = tl.abs(x) * ((127 - exponent) << 23).to(tl.float32, bitcast=True)[:, None]
    # A tie goes to the even code.
    up = (y > 0.25).to(tl.int32) + (y > 1.25) + (y > 2.5) + (y > 5.0)
    code = up + (y >= 0.75) + (y >= 1.75) + (y >= 3.5)
    return code | (bits >> 28 & 8).to(tl.int32), tl.where(field > 254, 255, scale).to(tl.uint8)


@triton.jit
def quantize(
    a: tl.tensor, codes: tl.tensor, scales: tl.tensor, blocks: int, BLOCKS: tl.constexpr
) -> None:
    block = tl.program_id(0).to(tl.int64) * BLOCKS + tl.arange(0, BLOCKS)
    inside = block < blocks
    x = tl.load(a + block[:, None] * 32 + tl.arange(0, 32), inside[:, None], other=0.0)
    code, scale = mx_even(x.to(tl.float32))
    even, odd = tl.split(tl.reshape(code, (BLOCKS, 16, 2)))
    packed = (even | odd << 4).to(tl.uint8)
    tl.store(codes + block[:, None] * 16 + tl.arange(0, 16), packed, inside[:, None])
    tl.store(scales + block, scale, inside)


TILES = [(16, 64, 256), (16, 64, 512), (32, 64, 256), (64, 64, 256), (128, 128, 128)]


@triton.autotune(
    [triton.Config({"TILE_M": m, "TILE_N": n, "TILE_K": k}, num_stages=3) for m, n, k in TILES],
    key=["m", "n", "K"],
)
@triton.jit
def multiply(
    a: tl.tensor,
    a_scales: tl.tensor,
    b: tl.tensor,
    b_scales: tl.tensor,
    c: tl.tensor,
    m: int,
    n: int,
    K: tl.constexpr,
    TILE_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_K: tl.constexpr,
) -> None:
    """A tile of C transposed, since Hopper expands only the left operand in registers."""
    token = tl.program_id(1).to(tl.int64) * TILE_M + tl.arange(0, TILE_M)
    weight = tl.program_id(0).to(tl.int64) * TILE_N + tl.arange(0, TILE_N)
    # Rows past the edge repeat the last one, and are not stored.
    a_row, b_row = tl.minimum(token, m - 1), tl.minimum(weight, n - 1)
    b_tiles = b_row // 32 * ((K + 255) // 256 * 256) + b_row % 16 * 4 + b_row // 16 % 2
    sums = tl.zeros((TILE_N, TILE_M), tl.float32)
    for start in range(0, K, TILE_K):
        byte = start // 2 + tl.arange(0, TILE_K // 2)
        block = start // 32 + tl.arange(0, TILE_K // 32)
        has_byte, has_block = byte < K // 2, block[None, :] < K // 32
        tiled = block // 8 * 256 + block % 4 * 64 + block // 4 % 2 * 2
        sums = tl.dot_scaled(
            tl.load(b + b_row[:, None] * (K // 2) + byte, has_byte[None, :], other=0),
            tl.load(b_scales + b_tiles[:, None] + tiled, has_block, other=127),
            "e2m1",
            tl.load(a + a_row * (K // 2) + byte[:, None], has_byte[:, None], other=0),
            tl.load(a_scales + a_row[:, None] * (K // 32) + block, has_block, other=127),
            "e2m1",
            sums,
        )
    inside = (weight[:, None] < n) & (token < m)
    tl.store(c + token * n + weight[:, None], sums.to(tl.bfloat16), inside)


def custom_kernel(data: input_t) -> output_t:
    a, _, b, _, b_scales = data
    (m, k), n = a.shape, b.shape[0]
    codes = torch.empty((m, k // 2), dtype=torch.uint8, device="cuda")
    scales = torch.empty((m, k // 32), dtype=torch.uint8, device="cuda")
    c = torch.empty((m, n), dtype=torch.bfloat16, device="cuda")
    quantize[(triton.cdiv(scales.numel(), 32),)](a, codes, scales, scales.numel(), 32)

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(n, tile["TILE_N"]), triton.cdiv(m, tile["TILE_M"])

    multiply[grid](codes, scales, b.view(torch.uint8), b_scales.view(torch.uint8), c, m, n, k)
    return c
