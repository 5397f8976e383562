"""Humming on repacked weights, with Triton kernels that expand A and apply the gate.

It serves all three problems with L = 1, and needs a GPU and `pip install humming-kernels`.
Humming takes 16-bit activations on Hopper, so A is quantized and expanded in one kernel. Like an
inference server, this repacks the weights beforehand, which no leaderboard allows.
"""

# Triton's decorators have no types where it is not installed.
# mypy: allow-untyped-decorators

import json
from typing import Any

import torch
import triton
import triton.language as tl
from humming.forward import humming_forward
from humming.layer import HummingLayer
from humming.tune import get_heuristics_config
from task import input_t, output_t
from triton_dot_scaled import mx_even

BLOCKS = 32  # of a format's, for each program


@triton.jit
def e2m1(code: tl.tensor) -> tl.tensor:
    halves = (0xC8643210 >> ((code & 7) * 4).to(tl.uint32) & 15).to(tl.float32)
    return tl.where(code >= 8, -0.5, 0.5) * halves


@triton.jit
def round_to_mxfp4(a: tl.tensor, values: tl.tensor, blocks: int, BLOCKS: tl.constexpr) -> None:
    block = tl.program_id(0).to(tl.int64) * BLOCKS + tl.arange(0, BLOCKS)[:, None]
    at = block * 32 + tl.arange(0, 32)
    code, scale = mx_even(tl.load(a + at, block < blocks, other=0.0).to(tl.float32))
    factor = (scale.to(tl.int32) << 23).to(tl.float32, bitcast=True)
    tl.store(values + at, (e2m1(code) * factor[:, None]).to(tl.bfloat16), block < blocks)


@triton.jit
def expand_nvfp4(
    codes: tl.tensor, scales: tl.tensor, values: tl.tensor, blocks: int, BLOCKS: tl.constexpr
) -> None:
    block = tl.program_id(0).to(tl.int64) * BLOCKS + tl.arange(0, BLOCKS)[:, None]
    pairs = tl.load(codes + block * 8 + tl.arange(0, 8), block < blocks).to(tl.int32)
    factor = tl.load(scales + block, block < blocks).to(tl.float32)
    value = e2m1(tl.interleave(pairs & 15, pairs >> 4)) * factor
    tl.store(values + block * 16 + tl.arange(0, 16), value.to(tl.float16), block < blocks)


@triton.jit
def gate(products: tl.tensor, c: tl.tensor, n: int, COLUMNS: tl.constexpr) -> None:
    row = tl.program_id(0).to(tl.int64)
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    x = tl.load(products + 2 * row * n + column, column < n).to(tl.float32)
    y = tl.load(products + (2 * row + 1) * n + column, column < n).to(tl.float32)
    tl.store(c + row * n + column, (x / (1 + tl.exp(-x)) * y).to(tl.float16), column < n)


def plain_weights(data: input_t) -> dict[str, torch.Tensor]:
    """As a checkpoint has them. The two weights of the dual problem become one."""
    if len(data) == 5:
        (n, half), tiled = data[2].shape, data[4].view(torch.uint8)
        scales = tiled.view(-1, tiled.shape[1] // 8, 4, 16, 2, 2).permute(0, 5, 3, 1, 4, 2)
        return {
            "weight": data[2].view(torch.uint8),
            "weight_scale": scales.reshape(tiled.shape)[:n, : half // 16],
        }
    if data[0].shape[2] != 1:
        raise ValueError("L must be 1")
    count = len(data) // 3
    data = [tensor.view(torch.uint8)[:, :, 0] for tensor in data[: 2 * count]]
    return {
        "weight": torch.cat(data[1:count]),
        "weight_scale": torch.cat(data[count + 1 :]).view(torch.float8_e4m3fn),
        "weight_scale_2": torch.ones(1),
    }


layers: dict[tuple[int, ...], Any] = {}  # one for each shape, for its configuration and its locks
tunings: dict[tuple[int, ...], str] = {}


def tuning_for(layer: Any, m: int) -> str:
    """Humming's own choice for M. Left to itself, it first compiles those for every other M too."""
    choices = get_heuristics_config(layer.humming_config)
    return json.dumps(next(config for above, most, config in choices if above < m <= most))


def shape_of(data: input_t) -> tuple[int, ...]:
    return (*data[0].shape, *data[1].shape)


def fp4lab_prepare(data: input_t) -> dict[str, torch.Tensor]:
    weights = plain_weights(data)
    is_mx = len(data) == 5
    layer = HummingLayer(
        shape_n=weights["weight"].shape[0],
        shape_k=weights["weight"].shape[1] * 2,
        weight_config=(
            {"quant_method": "mxfp4"}
            if is_mx
            else {"quant_method": "modelopt", "quant_algo": "nvfp4"}
        ),
        pad_n_to_multiple=256,
        pad_k_to_multiple=128,
        torch_dtype=torch.bfloat16 if is_mx else torch.float16,
    ).cuda()
    layer.load_from_tensors(weights)
    layer.transform()
    if shape_of(data) not in layers:
        layers[shape_of(data)] = layer
        tunings[shape_of(data)] = tuning_for(layer, data[0].shape[0])
    return dict(layer.named_parameters())


def activations(data: input_t) -> torch.Tensor:
    a = data[0]
    if len(data) == 5:
        values = torch.empty_like(a)
        blocks = a.numel() // 32
        round_to_mxfp4[(triton.cdiv(blocks, BLOCKS),)](a, values, blocks, BLOCKS)
        return values
    values = torch.empty((a.shape[0], 2 * a.shape[1]), dtype=torch.float16, device=a.device)
    scales = data[len(data) // 3]
    grid = (triton.cdiv(scales.numel(), 2 * BLOCKS),)
    expand_nvfp4[grid](a.view(torch.uint8), scales, values, scales.numel(), 2 * BLOCKS)
    return values


def custom_kernel(data: input_t, weights: dict[str, torch.Tensor]) -> output_t:
    layer = layers[shape_of(data)]
    options = {"locks": layer.locks, "tuning_config": tunings[shape_of(data)], **weights}
    product = humming_forward(layer.humming_config, activations(data), **options)
    if len(data) < 10:
        return product if len(data) == 5 else product[:, :, None]
    c = data[-1]
    gate[(c.shape[0], triton.cdiv(c.shape[1], 1024))](product, c, c.shape[1], 1024)
    return c
