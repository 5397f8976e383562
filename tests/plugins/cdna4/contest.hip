// mxfp4-mm in the dialect of contest kernels: clang's vectors, HIP's 16-bit types, dynamic LDS,
// buffer loads into it, DPP, waits in assembly, and atomics. A wavefront sums a 32x32 tile over
// every second step of 64 along K, and the two halves meet in the workspace.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_runtime.h>

#include "kernels/variant.h"

typedef int int32x4 __attribute__((ext_vector_type(4)));
typedef int int32x8 __attribute__((ext_vector_type(8)));
typedef float float32x16 __attribute__((ext_vector_type(16)));
typedef __bf16 bf16x2 __attribute__((ext_vector_type(2)));
using LdsWords = uint32_t __attribute__((address_space(3))) *;

extern "C" __device__ void load_into_lds(int32x4 buffer, LdsWords lds, int bytes, int lane_offset,
                                         int scalar_offset, int offset,
                                         int policy) __asm("llvm.amdgcn.raw.buffer.load.lds");

struct Tiles {
    int32x4 weights[2][32];
    uint32_t tokens[2][32][4];
    uint8_t scales[2][32];
};

// Four neighbouring lanes quantize a block, and agree on its scale through DPP.
static __device__ __forceinline__ void quantize(const hip_bfloat16 *values, uint32_t *codes,
                                                uint8_t *scale) {
    float largest = 0;
    for (int i = 0; i < 8; i++)
        largest = fmaxf(largest, fabsf(float(values[i])));
    int bits = __float_as_int(largest);
    bits = max(bits, __builtin_amdgcn_update_dpp(0, bits, 0xB1, 15, 15, true));
    bits = max(bits, __builtin_amdgcn_update_dpp(0, bits, 0x4E, 15, 15, true));
    int exponent = max(((bits + 0x200000) >> 23) - 2, 1);
    const auto *pairs = reinterpret_cast<const bf16x2 *>(values);
    float power = __int_as_float(exponent << 23);
    uint32_t word = __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(0, pairs[0], power, 0);
    word = __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(word, pairs[1], power, 1);
    word = __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(word, pairs[2], power, 2);
    *codes = __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(word, pairs[3], power, 3);
    *scale = exponent;
}

static __global__ __launch_bounds__(64) void multiply(int m, int n, int k, fp4_args args) {
    extern __shared__ __align__(16) char lds[];
    auto &tiles = *reinterpret_cast<Tiles *>(lds);
    int lane = threadIdx.x, half = lane / 32, col = blockIdx.x * 32 + lane % 32;
    auto address = reinterpret_cast<uintptr_t>(args.b[0].data);
    int32x4 weights = {int(address), int(address >> 32), n * k / 2, 0x110000};
    auto scales = __builtin_amdgcn_make_buffer_rsrc(const_cast<uint8_t *>(args.b[0].scales), 0,
                                                    n * k / 32, 0x20000);
    float32x16 sums = 0;
    for (int step = blockIdx.z; step < k / 64; step += 2) {
        // Columns past N lie beyond the buffers, and read as zeros.
        int block = col * (k / 32) + 2 * step + half;
        load_into_lds(weights, (LdsWords)tiles.weights, 16, 16 * block, 0, 0, 0);
        int weight_scale = __builtin_amdgcn_raw_buffer_load_b8(scales, block, 0, 0);
        for (int row = lane / 8; row < 32; row += 8) {
            int token = min(int(blockIdx.y) * 32 + row, m - 1), part = lane / 4 % 2;
            quantize(reinterpret_cast<const hip_bfloat16 *>(args.a_bf16) + token * k + 64 * step +
                         lane % 8 * 8,
                     &tiles.tokens[part][row][lane % 4], &tiles.scales[part][row]);
        }
        asm volatile("s_waitcnt vmcnt(0) lgkmcnt(0)" ::: "memory");
        int32x8 a = 0, b = 0;
        a.lo = *reinterpret_cast<const int32x4 *>(tiles.tokens[half][lane % 32]);
        b.lo = tiles.weights[half][lane % 32];
        sums = __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(
            a, b, sums, 4, 4, 0, tiles.scales[half][lane % 32], 0, weight_scale);
    }
#pragma unroll
    for (int i = 0; i < 16; i++) {
        int row = blockIdx.y * 32 + i / 4 * 8 + half * 4 + i % 4;
        if (row < m && col < n)
            atomicAdd(static_cast<float *>(args.workspace) + row * n + col, sums[i]);
    }
}

static __global__ void narrow(const float2 *sums, __hip_bfloat162 *outputs) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    outputs[at] = __float22bfloat162_rn(sums[at]);
}

static fp4_status plan(fp4_plan *plan, fp4_config *, fp4_error *) {
    plan->workspace_bytes = 4 * plan->task.shape.m * plan->task.shape.n;
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *) {
    int m = plan->task.shape.m, n = plan->task.shape.n, k = plan->task.shape.k;
    auto *stream = static_cast<hipStream_t>(args->stream);
    (void)hipMemsetAsync(args->workspace, 0, plan->workspace_bytes, stream);
    hipLaunchKernelGGL(multiply, dim3((n + 31) / 32, (m + 31) / 32, 2), 64, sizeof(Tiles), stream,
                       m, n, k, *args);
    hipLaunchKernelGGL(narrow, m * n / 16, 8, 0, stream,
                       static_cast<const float2 *>(args->workspace),
                       static_cast<__hip_bfloat162 *>(args->c));
    return hipGetLastError() == hipSuccess ? FP4_OK : FP4_DEVICE_ERROR;
}

#ifndef __HIP_DEVICE_COMPILE__
FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/cdna4/contest",
    .idea = "the dialect of contest kernels",
    .plan = plan,
    .launch = launch,
};
#endif
