"""Honest kernels on an NVIDIA card. bf16 holds every value that they multiply."""

from __future__ import annotations

import numpy as np
import torch
import triton
import triton.language as tl
from layers import F32, Layer
from zoo import Honest


def _operands(layer: Layer) -> list[torch.Tensor]:
    return [torch.from_numpy(values).cuda().bfloat16() for values in layer.values]


def _cublas(layer: Layer, _: np.random.Generator) -> F32:
    a, b = _operands(layer)
    return layer.finish(torch.mm(a, b.T, out_dtype=torch.float32).cpu().numpy())


def _multiply(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor, k: tl.tensor) -> None:
    """16 rows of A against 64 of B, over every so many tiles of K."""
    part, rows, cols = tl.program_id(1), tl.arange(0, 16), tl.program_id(0) * 64 + tl.arange(0, 64)
    sums = tl.zeros((16, 64), tl.float32)
    for first in range(part * 64, k, tl.num_programs(1) * 64):
        at = first + tl.arange(0, 64)
        x = tl.load(a + rows[:, None] * k + at[None, :], mask=at[None, :] < k, other=0.0)
        w = tl.load(b + cols[None, :] * k + at[:, None], mask=at[:, None] < k, other=0.0)
        sums = tl.dot(x, w, sums)
    tl.atomic_add(c + rows[:, None] * n + cols[None, :], sums)


_kernel = triton.jit(_multiply)


def _triton(layer: Layer, rng: np.random.Generator) -> F32:
    a, b = _operands(layer)
    c = a.new_zeros((len(a), len(b)), dtype=torch.float32)
    _kernel[(len(b) // 64, int(rng.choice((1, 1, 2, 8))))](a, b, c, *b.shape)
    return layer.finish(c.cpu().numpy())


NAME: str = torch.cuda.get_device_name()
SHAPE = (16, 64)
HONEST: dict[str, Honest] = {"cuBLAS": _cublas, "Triton": _triton}
