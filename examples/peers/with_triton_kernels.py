"""gpt-oss's layer by triton_kernels 3.5, the package in Triton's repository that vLLM ships."""

# Triton's decorators have no types where it is not installed.
# mypy: allow-untyped-decorators

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad
from triton_kernels.matmul_ogs import (
    FnSpecs,
    FusedActivation,
    PrecisionConfig,
    matmul_ogs,
    update_opt_flags_constraints,
)
from triton_kernels.routing import routing
from triton_kernels.swiglu import swiglu_fn
from triton_kernels.tensor import FP4, convert_layout, wrap_torch_tensor
from triton_kernels.tensor_details import layout

from fp4lab import Quantized

Stack = dict[str, Any]

update_opt_flags_constraints({"split_k": 1})  # with 8 warps, as vLLM runs it on Hopper


def swizzle(stack: Quantized[Tensor], bias: Tensor | None, rows: int = 0, cols: int = 0) -> Stack:
    """With that many more rows and columns of zeros."""
    data = pad(stack.data.view(torch.uint8), (0, cols // 2, 0, rows))
    scales = pad(stack.scales.view(torch.uint8), (0, -stack.scales.shape[2] % 4, 0, rows))
    kind, options = layout.make_default_matmul_mxfp4_w_scale_layout(mx_axis=1, num_warps=8)
    scale = convert_layout(wrap_torch_tensor(scales.mT), kind, **options)
    kind, options = layout.make_default_matmul_mxfp4_w_layout(mx_axis=1)
    codes = wrap_torch_tensor(data.mT, dtype=FP4)
    return {
        "w": convert_layout(codes, kind, **options),
        "bias": None if bias is None else pad(bias.float(), (0, rows)),
        "precision_config": PrecisionConfig(weight_scale=scale),
    }


def swizzle_experts(
    gate_up: Quantized[Tensor],
    down: Quantized[Tensor],
    activation: str,
    interleaved: bool,
    gate_up_bias: Tensor | None = None,
    down_bias: Tensor | None = None,
) -> tuple[int, Stack, Stack]:
    if gate_up.format != "mxfp4" or activation != "gpt-oss" or not interleaved:
        raise NotImplementedError("it takes only MXFP4 with gpt-oss's interleaved activation")
    lacking = -down.shape[2] % 64  # its layout packs K in whole runs of 64
    first = swizzle(gate_up, gate_up_bias, rows=2 * lacking)
    return gate_up.shape[0], first, swizzle(down, down_bias, cols=lacking)


@triton.jit
def logits_kernel(
    ids: tl.tensor,
    weights: tl.tensor,
    logits: tl.tensor,
    E: tl.constexpr,
    TOP: tl.constexpr,
    BINS: tl.constexpr,
) -> None:
    """Its sort starts from logits. These give the routing back, if its weights add up to 1."""
    expert, row = tl.arange(0, BINS), tl.full([BINS], -30.0, tl.float32)
    for slot in tl.static_range(TOP):
        pair = tl.program_id(0) * TOP + slot
        row = tl.where(expert == tl.load(ids + pair), tl.log(tl.load(weights + pair)), row)
    tl.store(logits + tl.program_id(0) * E + expert, row, expert < E)


def experts(
    x: Tensor, ids: Tensor, weights: Tensor, stacks: tuple[int, Stack, Stack], limit: float
) -> Any:
    """triton_kernels, whose sort starts from logits, so that it also makes those and takes top-k"""
    (count, first, second), (tokens, top) = stacks, ids.shape
    logits = weights.new_empty(tokens, count)
    logits_kernel[(tokens,)](ids, weights, logits, count, top, triton.next_power_of_2(count))
    data, gather, scatter = routing(logits, top)
    gate = FusedActivation(FnSpecs("swiglu", swiglu_fn, ("alpha", "limit")), (1.702, limit), 2)
    hidden = matmul_ogs(x, routing_data=data, gather_indx=gather, fused_activation=gate, **first)
    return matmul_ogs(
        hidden, routing_data=data, scatter_indx=scatter, gammas=data.gate_scal, **second
    )
