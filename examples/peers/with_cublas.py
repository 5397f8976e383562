"""A MoE layer on weights that were dequantized to bf16 beforehand."""

from typing import NamedTuple

import routing
import torch
from torch import Tensor

from fp4lab import Quantized


class Expanded(NamedTuple):
    values: Tensor  # [E, K, N], with K contiguous
    bias: Tensor | None


def expand(stack: Quantized[Tensor], bias: Tensor | None) -> Expanded:
    """On the stack's own device, which fp4lab.dequantize does not use."""
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], device=stack.data.device)
    codes = torch.cat([sizes, -sizes])
    pairs = torch.cartesian_prod(codes, codes).flip(1)  # of each byte, the low nibble first
    scales = stack.scales.float()
    if stack.tensor_scale is not None:
        scales *= torch.as_tensor(stack.tensor_scale)[:, None, None]
    values = scales.new_empty(stack.shape, dtype=torch.bfloat16)
    for value, data, scale in zip(values, stack.data.view(torch.uint8), scales, strict=True):
        value.copy_((pairs[data.int()].view(*scale.shape, -1) * scale[..., None]).flatten(1))
    return Expanded(values.mT, bias)


def expand_experts(
    gate_up: Quantized[Tensor],
    down: Quantized[Tensor],
    gate_up_bias: Tensor | None = None,
    down_bias: Tensor | None = None,
) -> tuple[Expanded, Expanded]:
    return expand(gate_up, gate_up_bias), expand(down, down_bias)


def experts(
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    stacks: tuple[Expanded, Expanded],
    activation: str,
    limit: float | None,
    interleaved: bool,
    out: Tensor,
) -> Tensor:
    """torch._grouped_mm on bf16 weights, with a sort, a gate and a sum in Triton"""
    first, second = stacks
    _, _, starts, places = routing.sort(ids, len(first.values), 1)
    products = torch._grouped_mm(routing.gather(x, ids, places), first.values, offs=starts[1:])
    hidden = routing.activate(products, first.bias, ids, places, activation, limit, interleaved)
    rows = torch._grouped_mm(hidden, second.values, offs=starts[1:])
    return routing.weighted_sum(rows, ids, weights, out, second.bias, places)
