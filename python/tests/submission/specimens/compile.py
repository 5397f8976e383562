"""Run as a script on peer_humming.py: calls both examples with a driver that compiles each Triton
kernel for an H100, which needs no card, and launches none."""

import functools
import sys
from pathlib import Path
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from fp4lab.submission import _loading, _without_gpu


def compile_only(kernel, *arguments, original=triton.JITFunction.run, **options):
    code = original(kernel, *arguments, **options | {"warmup": True}).asm
    print(kernel.__name__, "cubin" in code, "wgmma" in code["ptx"])


_without_gpu.install(is_for_amd=False)
triton.JITFunction.run = compile_only
triton.runtime.Autotuner._bench = lambda *arguments, **options: [0]
triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
)
humming = _loading.load(Path(sys.argv[1]), "mxfp4-mm")
zeros = functools.partial(torch.zeros, dtype=torch.uint8)

mxfp4 = zeros(1, 512).bfloat16(), zeros(64, 512), zeros(64, 256), None, zeros(256, 16)
sys.modules["triton_dot_scaled"].custom_kernel(mxfp4)
humming.custom_kernel(mxfp4, humming.fp4lab_prepare(mxfp4))

scales = zeros(64, 32, 1).view(torch.float8_e4m3fn)
dual = [zeros(64, 256, 1)] * 3 + [scales] * 6 + [zeros(64, 64, 1).half()]
humming.custom_kernel(dual, humming.fp4lab_prepare(dual))
