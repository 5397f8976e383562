#include "kernels/hopper/weight_only/peers.h"

#include "kernels/cuda/cublaslt.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/hopper/gemm/expanded.h"
#include "kernels/hopper/weight_only/epilogue.cuh"
#include "support/sizes.h"

using namespace fp4;

namespace {

constexpr int THREADS = 256;

struct Finish {
    const float2 *sums;
    uint32_t *c;
    ColumnArrays columns;
    int pairs; // in a row
};

__global__ void finish(const __grid_constant__ Finish job) {
    int pair = int(blockIdx.y * THREADS + threadIdx.x);
    if (pair >= job.pairs)
        return;
    int64_t at = int64_t(blockIdx.x) * job.pairs + pair;
    float2 sums = job.sums[at];
    float2 two = ColumnPair(job.columns, 2 * pair).affine(job.columns)(sums.x, sums.y);
    job.c[at] = bf16_pair(two.x, two.y);
}

int64_t dequantized_bytes(const fp4_plan *plan) {
    return 2 * plan->task.shape.n * plan->task.shape.k;
}

// cuBLAS's own workspace, then the f32 sums that wait for their factors.
int64_t scratch_bytes(const fp4_plan *plan) {
    return FP4_CUBLAS_WORKSPACE_BYTES +
           fp4_round_up(4 * plan->task.shape.m * plan->task.shape.n, FP4_ALIGNMENT);
}

fp4_status multiply(const fp4_plan *plan, const fp4_args *args, void *dequantized,
                    fp4_error *error) {
    const auto &own = *reinterpret_cast<const fp4_linear_args *>(args);
    fp4_shape shape = plan->task.shape;
    void *sums = static_cast<uint8_t *>(args->workspace) + FP4_CUBLAS_WORKSPACE_BYTES;
    fp4_cublaslt_product product = {.shape = shape,
                                    .operand_type = CUDA_R_16BF,
                                    .out_type = args->factors ? FP4_F32 : FP4_BF16,
                                    .a = args->a_bf16,
                                    .b = dequantized,
                                    .bias = args->factors ? nullptr : own.bias,
                                    .c = args->factors ? sums : args->c,
                                    .workspace = args->workspace,
                                    .stream = args->stream};
    // Only a call tells whether there are factors and a bias.
    cublasLtMatmulAlgo_t algorithm;
    FP4_TRY(fp4_cublaslt_choose(plan->device, &product, &algorithm, error));
    FP4_TRY(fp4_cublaslt_multiply(plan->device, &product, &algorithm, error));
    if (!args->factors)
        return FP4_OK;
    Finish job = {static_cast<const float2 *>(sums),
                  static_cast<uint32_t *>(args->c),
                  {nullptr, args->factors, own.bias, own.factors_divide, 1},
                  int(shape.n / 2)};
    return launch_kernel(plan->device, finish, job,
                         {.grid = {shape.m, fp4_divide_up(job.pairs, THREADS)},
                          .threads = THREADS,
                          .stream = args->stream},
                         error);
}

fp4_status plan_cublaslt(fp4_plan *plan, fp4_error *error) {
    if (fp4_plan_option(plan, "invariant"))
        return fp4_fail(error, FP4_UNSUPPORTED, "cuBLAS chooses its order of summation by M too");
    plan->workspace_bytes = scratch_bytes(plan);
    return fp4_cublaslt_open(plan->device, plan->note, sizeof plan->note, error);
}

} // namespace

fp4_status fp4_plan_linear_dequantized(fp4_plan *plan, fp4_config * /*config*/, fp4_error *error) {
    plan->prepared_bytes = dequantized_bytes(plan);
    return plan_cublaslt(plan, error);
}

fp4_status fp4_prepare_linear_dequantized(const fp4_plan *plan, const fp4_args *args,
                                          fp4_error *error) {
    return fp4_expand_weights(plan, args, args->prepared, error);
}

fp4_status fp4_launch_linear_dequantized(const fp4_plan *plan, const fp4_args *args,
                                         fp4_error *error) {
    return multiply(plan, args, args->prepared, error);
}

fp4_status fp4_plan_linear_dequantizing(fp4_plan *plan, fp4_config * /*config*/, fp4_error *error) {
    FP4_TRY(plan_cublaslt(plan, error));
    plan->workspace_bytes += dequantized_bytes(plan);
    return FP4_OK;
}

fp4_status fp4_launch_linear_dequantizing(const fp4_plan *plan, const fp4_args *args,
                                          fp4_error *error) {
    uint8_t *dequantized = static_cast<uint8_t *>(args->workspace) + scratch_bytes(plan);
    FP4_TRY(fp4_expand_weights(plan, args, dequantized, error));
    return multiply(plan, args, dequantized, error);
}
