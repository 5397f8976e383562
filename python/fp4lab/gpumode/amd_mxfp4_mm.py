"""GPU MODE's amd-mxfp4-mm."""

import torch
from torch import Tensor

import fp4lab.ops  # noqa: F401

_multiply = torch.ops.fp4lab.mxfp4_mm.default


def custom_kernel(data: tuple[Tensor, ...]) -> Tensor:
    """Takes (A, B, B_q, B_shuffle, B_scale_sh), and gives a new bf16 [M, N]."""
    a, _, b_q, b_shuffle, b_scale_sh = data
    c: Tensor = _multiply(a, b_q, None, b_shuffle, b_scale_sh)
    return c
