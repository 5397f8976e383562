"""GPU MODE's nvfp4_dual_gemm."""

import torch
from torch import Tensor

import fp4lab.ops  # noqa: F401

_multiply = torch.ops.fp4lab.gpumode_nvfp4.default


def custom_kernel(data: tuple[Tensor, ...]) -> Tensor:
    """Takes (a, b1, b2, sfa, sfb1, sfb2, their three gpumode-6d forms, c); fills and gives c."""
    a, b1, b2, sfa, sfb1, sfb2, sfa_6d, sfb1_6d, sfb2_6d, c = data
    if sfa.is_cpu and not c.is_cpu:  # some versions of the problem leave these on the host
        sfa, sfb1, sfb2 = sfa.to(c.device), sfb1.to(c.device), sfb2.to(c.device)
    _multiply(c, a, sfa, sfa_6d, b1, sfb1, sfb1_6d, b2, sfb2, sfb2_6d)
    return c
