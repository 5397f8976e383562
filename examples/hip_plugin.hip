// A HIP kernel for mxfp4-mm as a plugin, checked without a card. From the repository's root:
//
//     make build/examples/hip_plugin.so
//     build/fp4lab check --plugin build/examples/hip_plugin.so --variant '*/mine'
//
// Four wavefronts share K for a 16x16 tile, and add their sums through LDS.
#include <hip/hip_bf16.h>
#include <hip/hip_runtime.h>
#include <stdio.h>

#include "kernels/variant.h"

using Codes = int __attribute__((vector_size(32))); // FP4 fills the first four words
using Sums = float __attribute__((vector_size(16)));

constexpr int WAVES = 4;

// Quantizes 32 bf16 values by mx-even, and gives their scale byte. The conversion never meets NaN
// or the scale bytes 0 and 255, for which its results are unconfirmed. A block under 2^-124, which
// is outside the kernels' range, counts as zero.
static __device__ int quantize(const uint16_t *values, Codes &codes) {
    int largest = 0;
    for (int i = 0; i < 32; i++)
        largest = max(largest, values[i] & 0x7FFF);
    int exponent = (largest + 0x20) >> 7, scale = exponent - 2;
    if (exponent >= 255 || scale < 1)
        return scale < 1 ? 0 : 255;
    for (int i = 0; i < 16; i++) {
        unsigned byte = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(
            0, __uint_as_float(unsigned(values[2 * i]) << 16),
            __uint_as_float(unsigned(values[2 * i + 1]) << 16), __uint_as_float(scale << 23), 0);
        codes[i / 4] |= int(byte << i % 4 * 8);
    }
    return scale;
}

static __global__ void multiply(fp4_shape shape, fp4_args args) {
    __shared__ float parts[WAVES][16][16];
    int lane = threadIdx.x % 64, wave = threadIdx.x / 64;
    int64_t row = min(int64_t(blockIdx.y) * 16 + lane % 16, shape.m - 1);
    int64_t col = int64_t(blockIdx.x) * 16 + lane % 16, blocks = shape.k / 32;
    Sums sums = {};
    for (int64_t first = 4 * wave; first < blocks; first += 4 * WAVES) {
        int64_t block = first + lane / 16;
        Codes a = {}, b = {};
        int a_scale = 127, b_scale = 127;
        if (block < blocks) {
            a_scale = quantize(args.a_bf16 + (row * blocks + block) * 32, a);
            b_scale = args.b[0].scales[col * blocks + block];
            memcpy(&b, args.b[0].data + (col * blocks + block) * 16, 16);
        }
        sums = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, b, sums, 4, 4, 0, a_scale, 0,
                                                                b_scale);
    }
    for (int i = 0; i < 4; i++)
        parts[wave][lane / 16 * 4 + i][lane % 16] = sums[i];
    __syncthreads();

    float total = 0;
    for (const auto &part : parts)
        total += part[threadIdx.x / 16][threadIdx.x % 16];
    row = int64_t(blockIdx.y) * 16 + threadIdx.x / 16;
    if (row < shape.m)
        static_cast<__hip_bfloat16 *>(args.c)[row * shape.n + col] = __float2bfloat16(total);
}

static fp4_status plan(fp4_plan *, fp4_config *, fp4_error *) {
    return FP4_OK; // it takes every shape, and needs no workspace
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_shape shape = plan->task.shape;
    hipLaunchKernelGGL(multiply, dim3(shape.n / 16, (shape.m + 15) / 16), dim3(64 * WAVES), 0,
                       static_cast<hipStream_t>(args->stream), shape, *args);
    hipError_t result = hipGetLastError();
    if (result != hipSuccess && error)
        (void)snprintf(error->text, sizeof error->text, "%s", hipGetErrorString(result));
    return result == hipSuccess ? FP4_OK : FP4_DEVICE_ERROR;
}

#ifndef __HIP_DEVICE_COMPILE__
FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cdna4/mine",
    .idea = "four wavefronts share K, and add their sums through LDS",
    .plan = plan,
    .launch = launch,
};
#endif
