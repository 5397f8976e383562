"""The Triton functions of aiter's that submissions call from kernels of their own."""

# Triton's decorators have no types.
# mypy: allow-untyped-decorators

import triton
import triton.language as tl


@triton.jit
def _mxfp4_quant_op(
    x: tl.tensor, BLOCK_SIZE_N: int, BLOCK_SIZE_M: int, MXFP4_QUANT_BLOCK_SIZE: int
) -> tuple[tl.tensor, tl.tensor]:
    """The recipe mx-even, on a tile of f32: its packed codes, and its scales."""
    BLOCKS: tl.constexpr = BLOCK_SIZE_N // MXFP4_QUANT_BLOCK_SIZE
    x = x.reshape(BLOCK_SIZE_M, BLOCKS, MXFP4_QUANT_BLOCK_SIZE).to(tl.float32)
    bits = x.to(tl.uint32, bitcast=True)
    field = ((tl.max(bits & 0x7FFFFFFF, 2) + 0x200000) >> 23).to(tl.int32)
    scale = tl.maximum(field - 2, 0)
    size = tl.abs(x) * ((254 - scale) << 23).to(tl.float32, bitcast=True)[:, :, None]
    # The steps are 0.5 up to 2, then 1 up to 4, then 2. Adding 2^23 rounds to nearest even.
    steps = tl.where(size < 2, 2 * size, tl.where(size < 4, size + 2, size / 2 + 4))
    code = (tl.minimum(steps, 7.0) + 8388608.0).to(tl.uint32, bitcast=True) & 7 | bits >> 28 & 8
    even, odd = tl.split(code.reshape(BLOCK_SIZE_M, BLOCK_SIZE_N // 2, 2))
    return (even | odd << 4).to(tl.uint8), tl.where(field > 254, 255, scale).to(tl.uint8)


@triton.jit
def pid_grid(
    pid: tl.tensor, num_pid_m: tl.tensor, num_pid_n: tl.tensor, GROUP_SIZE_M: tl.constexpr = 1
) -> tuple[tl.tensor, tl.tensor]:
    """A program's tile. Programs go down a group of rows before they go across."""
    top = pid // (GROUP_SIZE_M * num_pid_n) * GROUP_SIZE_M
    height = tl.minimum(num_pid_m - top, GROUP_SIZE_M)
    return top + pid % height, (pid - top * num_pid_n) // height


@triton.jit
def remap_xcd(pid: tl.tensor, GRID_MN: tl.tensor, NUM_XCDS: tl.constexpr = 8) -> tl.tensor:
    """The dies take programs in turn. This numbers each die's programs consecutively."""
    die = pid % NUM_XCDS
    return die * (GRID_MN // NUM_XCDS) + tl.minimum(die, GRID_MN % NUM_XCDS) + pid // NUM_XCDS


@triton.jit
def _gemm_afp4wfp4_reduce_kernel(
    c_in_ptr: tl.tensor,
    c_out_ptr: tl.tensor,
    M: int,
    N: int,
    stride_c_in_k: int,
    stride_c_in_m: int,
    stride_c_in_n: int,
    stride_c_out_m: int,
    stride_c_out_n: int,
    BLOCK_SIZE_M: tl.constexpr,
    BLOCK_SIZE_N: tl.constexpr,
    ACTUAL_KSPLIT: tl.constexpr,
    MAX_KSPLIT: tl.constexpr,
) -> None:
    row = tl.program_id(0) * BLOCK_SIZE_M + tl.arange(0, BLOCK_SIZE_M)[:, None]
    col = tl.program_id(1) * BLOCK_SIZE_N + tl.arange(0, BLOCK_SIZE_N)[None, :]
    inside, parts = (row < M) & (col < N), c_in_ptr + row * stride_c_in_m + col * stride_c_in_n
    sums = tl.zeros((BLOCK_SIZE_M, BLOCK_SIZE_N), tl.float32)
    for split in range(ACTUAL_KSPLIT):
        sums += tl.load(parts + split * stride_c_in_k, inside)
    tl.store(c_out_ptr + row * stride_c_out_m + col * stride_c_out_n, sums, inside)
