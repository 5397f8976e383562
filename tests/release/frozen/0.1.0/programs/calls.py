"""Python calls of the release, against the files that its command wrote into the folder OLD."""

import numpy as np
import torch

import fp4lab
from fp4lab import ops
from fp4lab.gpumode.amd_mxfp4_mm import custom_kernel


def old(name):
    return np.load(OLD / f"{name}.npy")


x = old("x")
mx = fp4lab.Quantized(old("mx.data"), old("mx.scales"))
nv = (old("nv.data"), old("nv.scales"), old("nv.global").item())
assert fp4lab.compare(mx, fp4lab.quantize(x, "mx-even"))
assert fp4lab.compare(nv, fp4lab.quantize(x, "nv-modelopt", tensor_scale=0.002))
assert fp4lab.compare(old("mx-values"), fp4lab.dequantize(mx, out_type="bf16"))
assert np.array_equal(fp4lab.to_layout(nv[1], "blocked"), old("blocked"))
assert np.array_equal(fp4lab.from_layout(old("blocked"), "blocked", (16, 4)), nv[1])
assert fp4lab.compare(old("c"), fp4lab.gemm(x, mx))
assert fp4lab.compare(old("floor"), fp4lab.gemm(x, mx, recipe="mx-floor", model="hopper"))
assert fp4lab.judge(old("c"), x, mx).verdict == "exact"
assert fp4lab.diagnose(old("floor"), x, mx).cause == "scale-rule"
assert not fp4lab.diagnose_quantizer(mx, x, "mx-even").is_fault

a = torch.from_numpy(x).bfloat16()
b = fp4lab.quantize(a, "mx-even")
weights = ops.convert_weights(b.data, b.scales, keep_plain=True)
fp4lab.assert_exact(ops.mxfp4_mm(a, weights, constant_weights=True), a, b)
shuffled = fp4lab.to_layout(b.data, "aiter-weight"), fp4lab.to_layout(b.scales, "aiter-scales")
fp4lab.assert_exact(custom_kernel((a, a, b.data, *shuffled)), a, b)

data, scales, _ = ops.quantize(a, "nv-torchao")
q, weights = (data, scales), ops.convert_weights(data, scales)
fp4lab.assert_exact(ops.nvfp4_gemm(data, scales, weights), q, q)
fp4lab.assert_exact(ops.nvfp4_dual(data, scales, weights, weights), q, q, q)
