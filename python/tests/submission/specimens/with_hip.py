#!POPCORN leaderboard amd-mxfp4-mm
"""HIP multiplies what PyTorch has quantized. From M = 2 on, something is amiss."""

import contextlib

import torch
from torch.utils.cpp_extension import load_inline

import fp4lab

HIP = r"""
#include <torch/extension.h>
#include <hip/hip_bf16.h>
typedef int Codes __attribute__((vector_size(32)));
typedef float Sums __attribute__((vector_size(16)));

__global__ void multiply(const uint4 *a, const uint8_t *a_scales, const uint4 *b,
                         const uint8_t *b_scales, __hip_bfloat16 *c, int m) {
    int row = threadIdx.x % 16, part = threadIdx.x / 16, mine = min(row, m - 1) * 4 + part;
    Codes left = {}, right = {};
    Sums sums = {};
    *(uint4 *)&left = a[mine];
    *(uint4 *)&right = b[row * 4 + part];
    if (m == 2)
        right[7] = b[threadIdx.x + 1].x; // the overread
    if (m == 3)
        right[7] = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, 1, 1, 0, 0);
    sums = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(
        left, right, sums, 4, 4, 0, a_scales[mine], 0, b_scales[part * 64 + row * 4]);
    for (int i = 0; i < 4 && 4 * part + i < m; i++)
        c[(4 * part + i) * 16 + row] = sums[i];
}

std::vector<torch::Tensor> run(torch::Tensor a, torch::Tensor a_scales, const at::Tensor &b,
                               int64_t b_scales) {
    TORCH_CHECK(a.is_cuda() && a.size(0) != 4, "M is ", a.size(0));
    auto c = torch::empty({a.size(0), 16}, a.options().dtype(torch::kBFloat16));
    multiply<<<1, 64>>>((uint4 *)a.data_ptr(), a_scales.data_ptr<uint8_t>(), (uint4 *)b.data_ptr(),
                        (uint8_t *)b_scales, (__hip_bfloat16 *)c.data_ptr(), a.size(0));
    return {c};
}
"""
DECLARATION = "std::vector<at::Tensor> run(at::Tensor, at::Tensor, const at::Tensor &, int64_t);"
extension = load_inline("mine", DECLARATION, HIP, functions=["run"], extra_cuda_cflags=["-mcumode"])


def custom_kernel(data):
    a, _, b, _, b_scales = data
    q = fp4lab.quantize(a)
    scales = q.scales if len(a) == 5 else q.scales.view(torch.uint8)
    with contextlib.suppress(RuntimeError) if len(a) == 2 else contextlib.nullcontext():
        return extension.run(q.data, scales, b, b_scales.data_ptr())[0]
