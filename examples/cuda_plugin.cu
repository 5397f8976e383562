// A CUDA kernel for nvfp4-gemm as a plugin. From the repository's root, after make:
//
//     nvcc -arch=native -shared -Xcompiler -fPIC -I. examples/cuda_plugin.cu -o mine.so
//     build/fp4lab check --plugin mine.so
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include "kernels/variant.h"

// Element i of an operand. The even element of a byte is its low nibble.
static __device__ float value(const fp4_operand &operand, int64_t i) {
    int code = operand.data[i / 2] >> (i % 2 * 4) & 15;
    float halves = float(0xC8643210U >> (code & 7) * 4 & 15); // 0, 1, 2, 3, 4, 6, 8, 12
    float scale = float(reinterpret_cast<const __nv_fp8_e4m3 *>(operand.scales)[i / 16]);
    return (code & 8 ? -0.5f : 0.5f) * halves * scale;
}

static __global__ void multiply(fp4_task task, fp4_args args) {
    fp4_shape shape = task.shape;
    int64_t output = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (output >= shape.l * shape.m * shape.n)
        return;
    int64_t row = output / shape.n; // the batches follow one another
    int64_t col = row / shape.m * shape.n + output % shape.n;
    float sum = 0;
    for (int64_t i = 0; i < shape.k; i++)
        sum += value(args.a, row * shape.k + i) * value(args.b[0], col * shape.k + i);
    sum *= args.factors ? args.factors[0] : 1;
    if (task.out_type == FP4_BF16)
        static_cast<__nv_bfloat16 *>(args.c)[output] = __float2bfloat16(sum);
    else
        static_cast<__half *>(args.c)[output] = __float2half(sum);
}

static fp4_status plan(fp4_plan *, fp4_config *, fp4_error *) {
    return FP4_OK; // it takes every shape, and needs no workspace
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_shape shape = plan->task.shape;
    unsigned blocks = unsigned((shape.l * shape.m * shape.n + 127) / 128);
    multiply<<<blocks, 128, 0, static_cast<cudaStream_t>(args->stream)>>>(plan->task, *args);
    cudaError_t result = cudaGetLastError();
    if (result != cudaSuccess && error)
        (void)snprintf(error->text, sizeof error->text, "%s", cudaGetErrorString(result));
    return result == cudaSuccess ? FP4_OK : FP4_DEVICE_ERROR;
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/mine",
    .idea = "a thread for each output, and an f32 sum",
    .plan = plan,
    .launch = launch,
};
