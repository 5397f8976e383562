"""Humming as an inference server sets it up: repacked weights, and its own choice of kernel."""

import json
from functools import partial
from typing import Any

import routing
import torch
from humming.forward import humming_forward, may_process_input
from humming.layer import HummingLayer
from humming.tune import get_heuristics_config
from torch import Tensor

from fp4lab import Quantized


class Repacked:
    """A matrix, or a stack of them for one of Humming's kinds of grouped product."""

    def __init__(
        self,
        b: Quantized[Tensor],
        bias: Tensor | None = None,
        invariant: int = 0,
        kind: str = "dense",
    ) -> None:
        *stack, n, k = b.shape
        tensors = {"weight": b.data.view(torch.uint8), "weight_scale": b.scales.view(torch.uint8)}
        method = {"quant_method": "mxfp4"}
        if b.format == "nvfp4":
            method = {"quant_method": "modelopt", "quant_algo": "nvfp4"}
            tensors["weight_scale"] = b.scales.view(torch.float8_e4m3fn)
            tensors["weight_scale_2"] = torch.as_tensor(b.tensor_scale).reshape(-1)
        if bias is not None:
            tensors["bias"] = bias
        layer = HummingLayer(
            shape_n=n,
            shape_k=k,
            num_experts=stack[0] if stack else None,
            weight_config=method,
            has_bias=bias is not None,
            pad_n_to_multiple=256,
            pad_k_to_multiple=128,
            torch_dtype=torch.bfloat16,
        ).to_empty(device=b.data.device)
        layer.locks.zero_()
        layer.load_from_tensors(tensors)
        layer.transform()
        mode = {"use_batch_invariant": bool(invariant), "gemm_type": kind}
        self.experts = stack[0] if stack else 0
        self.config = layer.humming_config
        self._choices = get_heuristics_config(self.config, **mode)
        self._compute = json.dumps({**mode, "use_f16_accum": False})
        self._tensors = {"locks": layer.locks, **dict(layer.named_parameters())}

    def choice(self, rows: int) -> Any:
        """Given all of its choices, Humming would first compile them all."""
        return next(config for above, most, config in self._choices if above < rows <= most)

    def __call__(self, a: Tensor, rows: int, **more: Any) -> Any:
        configs = {"compute_config": self._compute, "tuning_config": json.dumps(self.choice(rows))}
        return humming_forward(self.config, a, **configs, **self._tensors, **more)


def linear(a: Tensor, b: Repacked) -> Any:
    """Humming on repacked weights"""
    return b(a, len(a))


def repack_experts(
    gate_up: Quantized[Tensor],
    down: Quantized[Tensor],
    gate_up_bias: Tensor | None = None,
    down_bias: Tensor | None = None,
    invariant: int = 0,
    kind: str = "indexed",
) -> tuple[Repacked, Repacked]:
    first = Repacked(gate_up, gate_up_bias, invariant, kind)
    return first, Repacked(down, down_bias, invariant, kind)


repack_grouped = partial(repack_experts, kind="grouped_contiguous")


def expression(activation: str, limit: float | None) -> str:
    """In CUDA C++, of the gate `a` and the up product `b`."""
    gate, up = "a", "b"
    if limit is not None:
        gate, up = f"fminf(a, {limit}f)", f"fmaxf(fminf(b, {limit}f), -{limit}f)"
    return {
        "silu": f"{up} * __fdividef({gate}, 1.f + __expf(-{gate}))",
        "gpt-oss": f"({up} + 1.f) * __fdividef({gate}, 1.f + __expf(-1.702f * {gate}))",
        "relu2": "fmaxf(a, 0.f) * fmaxf(a, 0.f)",
    }[activation]


def activate(
    down: Repacked, products: Tensor, activation: str, limit: float | None, interleaved: bool
) -> Any:
    kind = "binary_interleaved" if interleaved else "binary_split"
    return may_process_input(
        down.config,
        products,
        activation_type="unary" if activation == "relu2" else kind,
        activation_impl=expression(activation, limit),
    )[0]


def experts(
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    stacks: tuple[Repacked, Repacked],
    activation: str,
    limit: float | None,
    interleaved: bool,
    out: Tensor,
) -> Tensor:
    """Humming's indexed products and its activation, between a sort and a sum in Triton"""
    pairs = ids.numel()
    blocks = [stack.choice(pairs)["block_shape"][0] for stack in stacks]
    sorts = {block: routing.sort(ids, stacks[0].experts, block) for block in set(blocks)}

    def product(which: int, rows: Tensor, top: int) -> Any:
        order, owners, starts, _ = sorts[blocks[which]]
        where = {"sorted_ids": order, "expert_ids": owners, "num_tokens_padded": starts[-1:]}
        return stacks[which](rows, pairs, valid_shape_m=pairs, top_k=top, **where)

    hidden = activate(stacks[1], product(0, x, ids.shape[1]), activation, limit, interleaved)
    return routing.weighted_sum(product(1, hidden, 1), ids, weights, out)


def grouped_experts(
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    stacks: tuple[Repacked, Repacked],
    activation: str,
    limit: float | None,
    interleaved: bool,
    out: Tensor,
) -> Tensor:
    """Humming's contiguous products and its activation, with a sort, gather and sum in Triton"""
    (first, second), pairs = stacks, ids.numel()
    _, _, starts, places = routing.sort(ids, first.experts, 1)
    where = {"valid_shape_m": pairs, "expert_layout": starts}
    products = first(routing.gather(x, ids, places), pairs, **where)
    rows = second(activate(second, products, activation, limit, interleaved), pairs, **where)
    return routing.weighted_sum(rows, ids, weights, out, places=places)
