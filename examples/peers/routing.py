"""The Triton kernels that make a MoE layer of two grouped products: sort, gather, gate and sum.

A pair is one slot of one token. Pairs whose id is -1 are left out of every step.
"""

# Triton's decorators have no types where it is not installed.
# mypy: allow-untyped-decorators

from typing import NamedTuple

import torch
import triton
import triton.language as tl

COLUMNS = 1024  # of a row, for each program
FEW_PAIRS, CHUNK = 128, 1024


class Sorted(NamedTuple):
    order: torch.Tensor  # the pairs by expert; the count of pairs pads each expert to whole blocks
    owners: torch.Tensor  # the expert of each block
    starts: torch.Tensor  # [E + 1]: of each expert in `order`, and then the end
    places: torch.Tensor  # of each pair in `order`


@triton.jit(do_not_specialize=["pairs", "block", "room"])
def sort_kernel(
    ids: tl.tensor,
    order: tl.tensor,
    owners: tl.tensor,
    starts: tl.tensor,
    places: tl.tensor,
    counts: tl.tensor,
    pairs: int,
    block: int,
    room: int,
    BINS: tl.constexpr,
    CHUNK: tl.constexpr,
    RANKS: tl.constexpr,
    PLACES: tl.constexpr,
) -> None:
    """A counting sort in two passes, which one program can make in one launch."""
    lanes, experts = tl.arange(0, CHUNK), tl.arange(0, BINS)
    pair = tl.program_id(0) * CHUNK + lanes
    expert = tl.load(ids + pair, pair < pairs, other=-1)
    if RANKS and PLACES:
        tl.store(counts + experts, 0)
        tl.debug_barrier()
    if RANKS:
        rank = tl.atomic_add(counts + expert, 1, expert >= 0, sem="relaxed")
        tl.store(places + pair, rank, expert >= 0)
        for first in range(tl.program_id(0) * CHUNK, room, tl.num_programs(0) * CHUNK):
            tl.store(order + first + lanes, pairs, first + lanes < room)
        tl.debug_barrier()
    if PLACES:
        sizes = (tl.load(counts + experts, cache_modifier=".cg") + block - 1) // block * block
        tl.store(starts + experts, tl.cumsum(sizes, 0) - sizes)  # the same in every program
        rank = tl.load(places + pair, expert >= 0, other=0, cache_modifier=".cg")
        tl.debug_barrier()
        place = tl.load(starts + expert, expert >= 0, other=0, cache_modifier=".cg") + rank
        tl.store(places + pair, place, expert >= 0)
        tl.store(order + place, pair, expert >= 0)
        tl.store(owners + place // block, expert, (expert >= 0) & (rank % block == 0))


def sort(ids: torch.Tensor, experts: int, block: int) -> Sorted:
    pairs, bins = ids.numel(), triton.next_power_of_2(experts + 1)
    room = pairs + min(pairs, experts) * (block - 1)
    sizes = pairs + experts * block, pairs + experts, bins, pairs
    made = Sorted(*map(ids.new_empty, sizes))
    if pairs <= CHUNK:
        chunk = FEW_PAIRS if pairs <= FEW_PAIRS else CHUNK
        arguments = ids, *made, ids.new_empty(bins), pairs, block, room, bins, chunk
        sort_kernel[(1,)](*arguments, True, True, num_warps=4 if chunk == FEW_PAIRS else 16)
    else:
        arguments = ids, *made, ids.new_zeros(bins), pairs, block, room, bins, CHUNK
        for ranks in (True, False):
            sort_kernel[(triton.cdiv(pairs, CHUNK),)](*arguments, ranks, not ranks, num_warps=16)
    return made._replace(starts=made.starts[: experts + 1])


@triton.jit
def gather_kernel(
    x: tl.tensor,
    ids: tl.tensor,
    places: tl.tensor,
    rows: tl.tensor,
    H: tl.constexpr,
    TOP: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    pair, column = tl.program_id(0).to(tl.int64), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    if tl.load(ids + pair) >= 0:
        token = tl.load(x + pair // TOP * H + column, column < H)
        tl.store(rows + tl.load(places + pair).to(tl.int64) * H + column, token, column < H)


def gather(x: torch.Tensor, ids: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    rows = x.new_empty(ids.numel(), x.shape[1])
    grid = len(rows), triton.cdiv(x.shape[1], COLUMNS)
    gather_kernel[grid](x, ids, places, rows, x.shape[1], ids.shape[1], COLUMNS)
    return rows


@triton.jit
def load_biased(
    row: tl.tensor,
    bias: tl.tensor,
    expert: tl.tensor,
    column: tl.tensor,
    end: int,
    WIDTH: tl.constexpr,
) -> tl.tensor:
    value = tl.load(row + column, column < end, other=0.0).to(tl.float32)
    if bias is not None:
        value += tl.load(bias + expert * WIDTH + column, column < end, other=0.0).to(tl.float32)
    return value


@triton.jit
def gate_kernel(
    products: tl.tensor,
    bias: tl.tensor,
    ids: tl.tensor,
    places: tl.tensor,
    hidden: tl.tensor,
    N: tl.constexpr,
    WIDTH: tl.constexpr,
    ACTIVATION: tl.constexpr,
    LIMIT: tl.constexpr,
    INTERLEAVED: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    expert, first = tl.load(ids + tl.program_id(0)), tl.program_id(1) * COLUMNS
    if expert >= 0:
        place = tl.load(places + tl.program_id(0)).to(tl.int64)
        row, column = products + place * WIDTH, first + tl.arange(0, COLUMNS)
        if ACTIVATION == "relu2":
            up = tl.maximum(load_biased(row, bias, expert, column, N, WIDTH), 0.0)
            value = up * up
        else:
            if INTERLEAVED:
                twice = 2 * first + tl.arange(0, 2 * COLUMNS)
                both = load_biased(row, bias, expert, twice, WIDTH, WIDTH)
                gate, up = tl.split(tl.reshape(both, [COLUMNS, 2]))
            else:
                gate = load_biased(row, bias, expert, column, N, WIDTH)
                up = load_biased(row, bias, expert, N + column, WIDTH, WIDTH)
            if LIMIT is not None:
                gate, up = tl.minimum(gate, LIMIT), tl.minimum(tl.maximum(up, -LIMIT), LIMIT)
            if ACTIVATION == "gpt-oss":
                value = gate / (1 + tl.exp(-1.702 * gate)) * (up + 1)
            else:
                value = gate / (1 + tl.exp(-gate)) * up
        tl.store(hidden + place * N + column, value.to(tl.bfloat16), column < N)


def activate(
    products: torch.Tensor,
    bias: torch.Tensor | None,
    ids: torch.Tensor,
    places: torch.Tensor,
    *rule: object,
) -> torch.Tensor:
    """`rule` is the activation's name, its limit, and whether gate and up alternate."""
    rows, width = products.shape
    n = width if rule[0] == "relu2" else width // 2
    hidden, grid = products.new_empty(rows, n), (rows, triton.cdiv(n, COLUMNS))
    gate_kernel[grid](products, bias, ids, places, hidden, n, width, *rule, COLUMNS)
    return hidden


@triton.jit
def sum_kernel(
    rows: tl.tensor,
    bias: tl.tensor,
    ids: tl.tensor,
    weights: tl.tensor,
    places: tl.tensor,
    y: tl.tensor,
    H: tl.constexpr,
    TOP: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    token = tl.program_id(0).to(tl.int64)
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros([COLUMNS], tl.float32)
    for slot in tl.static_range(TOP):
        pair = token * TOP + slot
        expert, place = tl.load(ids + pair), pair
        if places is not None:
            place = tl.load(places + pair).to(tl.int64)
        wanted = (column < H) & (expert >= 0)
        value = tl.load(rows + place * H + column, wanted, other=0.0).to(tl.float32)
        if bias is not None:
            value += tl.load(bias + expert * H + column, wanted, other=0.0).to(tl.float32)
        total += tl.where(expert >= 0, tl.load(weights + pair), 0.0) * value
    tl.store(y + token * H + column, total.to(tl.bfloat16), column < H)


def weighted_sum(
    rows: torch.Tensor,
    ids: torch.Tensor,
    weights: torch.Tensor,
    out: torch.Tensor,
    bias: torch.Tensor | None = None,
    places: torch.Tensor | None = None,
) -> torch.Tensor:
    """Without `places`, the rows are in the order of the pairs."""
    grid = len(out), triton.cdiv(out.shape[1], COLUMNS)
    sum_kernel[grid](rows, bias, ids, weights, places, out, out.shape[1], ids.shape[1], COLUMNS)
    return out
