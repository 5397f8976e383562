"""GPU MODE's nvfp4_gemm."""

import torch
from torch import Tensor

import fp4lab.ops  # noqa: F401

_multiply = torch.ops.fp4lab.gpumode_nvfp4.default


def custom_kernel(data: tuple[Tensor, ...]) -> Tensor:
    """Takes (a, b, sfa, sfb, their two gpumode-6d forms, c); fills and gives c."""
    a, b, sfa, sfb, sfa_6d, sfb_6d, c = data
    if sfa.is_cpu and not c.is_cpu:  # some versions of the problem leave these on the host
        sfa, sfb = sfa.to(c.device), sfb.to(c.device)
    _multiply(c, a, sfa, sfa_6d, b, sfb, sfb_6d)
    return c
