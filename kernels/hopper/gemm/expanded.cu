#include "kernels/hopper/gemm/expanded.h"

#include "kernels/cuda/cublas.h"
#include "kernels/cuda/formats/quantize.cuh"
#include "kernels/hopper/gemm/gate_kernel.h"
#include "kernels/hopper/parts/output.cuh"

using namespace fp4;

namespace {

constexpr int THREADS = 256;
constexpr int WORDS = 4; // of 8 values, for each thread

// A batch of the source has `words` words, and the batches of the result are `stride` apart.
struct Job {
    const void *source;
    const uint8_t *scales;
    uint4 *result;
    int64_t words, stride;
    fp4_dtype type;
};

template <class Format>
struct Dequantize {
    Piece piece = {};

    FP4_DEVICE void load(const Job &job, int64_t word) {
        piece.codes.x = static_cast<const uint32_t *>(job.source)[word];
        piece.scales = job.scales[word / (Format::BLOCK / 8)];
    }
    FP4_DEVICE uint4 pairs() const {
        return pairs_mul(widen_weights<Format>(piece, 0), power_of_two(Format::LIFT));
    }
};

struct Requantize {
    uint4 values = {};

    FP4_DEVICE void load(const Job &job, int64_t word) {
        values = static_cast<const uint4 *>(job.source)[word];
    }
    FP4_DEVICE uint4 pairs() const {
        return EvenGrid::of(largest_in_quad(values)).pairs(values, 0);
    }
};

// Exact, since only NVFP4 values come this way.
FP4_DEVICE uint32_t to_f16(uint32_t pair) {
    return f16_pair(__uint_as_float(pair << 16), __uint_as_float(pair & 0xFFFF0000));
}

template <class Word>
__global__ void __launch_bounds__(THREADS) expand(const __grid_constant__ Job job) {
    int64_t first = int64_t(blockIdx.x) * WORDS * THREADS + threadIdx.x;
    Word words[WORDS];
#pragma unroll
    for (int64_t i = 0; i < WORDS; i++)
        if (first + i * THREADS < job.words)
            words[i].load(job, blockIdx.y * job.words + first + i * THREADS);
#pragma unroll
    for (int64_t i = 0; i < WORDS; i++) {
        uint4 v = from_pairs(words[i].pairs());
        if (job.type == FP4_F16)
            v = {to_f16(v.x), to_f16(v.y), to_f16(v.z), to_f16(v.w)};
        if (first + i * THREADS < job.words)
            job.result[blockIdx.y * job.stride + first + i * THREADS] = v;
    }
}

// The expanded operands are A, then in each batch every B, as one matrix.
int64_t a_bytes(const fp4_plan *plan) {
    fp4_shape s = plan->task.shape;
    return fp4_divide_up(2 * s.l * s.m * s.k, FP4_ALIGNMENT) * FP4_ALIGNMENT;
}

int64_t operand_bytes(const fp4_plan *plan) {
    fp4_shape s = plan->task.shape;
    return a_bytes(plan) + 2 * s.l * fp4_products(plan) * s.n * s.k;
}

// cuBLAS's own workspace, then the f32 sums that wait for the gate.
int64_t scratch_bytes(const fp4_plan *plan) {
    fp4_shape s = plan->task.shape;
    int64_t sums = fp4_products(plan) == 2 ? 2 * s.l * s.m * s.n * int64_t(sizeof(float)) : 0;
    return FP4_CUBLAS_WORKSPACE_BYTES + fp4_divide_up(sums, FP4_ALIGNMENT) * FP4_ALIGNMENT;
}

fp4_status queue(const fp4_plan *plan, const fp4_args *args, void (*kernel)(Job),
                 const void *source, const uint8_t *scales, void *result, int64_t rows,
                 int64_t batch_rows, fp4_error *error) {
    fp4_shape s = plan->task.shape;
    Job job = {source,
               scales,
               static_cast<uint4 *>(result),
               rows * s.k / 8,
               batch_rows * s.k / 8,
               plan->task.out_type};
    return launch_kernel(plan->device, kernel, job,
                         {.grid = {fp4_divide_up(job.words, int64_t(WORDS) * THREADS), s.l},
                          .threads = THREADS,
                          .stream = args->stream},
                         error);
}

fp4_status dequantize(const fp4_plan *plan, const fp4_args *args, const fp4_operand &operand,
                      void *result, int64_t rows, int64_t batch_rows, fp4_error *error) {
    bool is_mx = fp4_problem_describe(plan->task.problem)->format == FP4_MXFP4;
    return queue(plan, args, is_mx ? expand<Dequantize<Mx>> : expand<Dequantize<Nv>>, operand.data,
                 operand.scales, result, rows, batch_rows, error);
}

fp4_status expand_operands(const fp4_plan *plan, const fp4_args *args, uint8_t *to,
                           fp4_error *error) {
    fp4_shape s = plan->task.shape;
    FP4_TRY(plan->task.problem == FP4_MXFP4_MM
                ? queue(plan, args, expand<Requantize>, args->a_bf16, nullptr, to, s.m, s.m, error)
                : dequantize(plan, args, args->a, to, s.m, s.m, error));
    for (int p = 0; p < fp4_products(plan); p++)
        FP4_TRY(dequantize(plan, args, args->b[p], to + a_bytes(plan) + 2 * s.n * s.k * p, s.n,
                           fp4_products(plan) * s.n, error));
    return FP4_OK;
}

fp4_status multiply(const fp4_plan *plan, const fp4_args *args, const uint8_t *operands,
                    fp4_error *error) {
    fp4_cublas_product product = {.shape = plan->task.shape,
                                  .operand_type = plan->task.out_type,
                                  .out_type = plan->task.out_type,
                                  .a = operands,
                                  .b = operands + a_bytes(plan),
                                  .c = args->c,
                                  .factor = args->factors,
                                  .zero = static_cast<const float *>(args->state),
                                  .workspace = args->workspace,
                                  .stream = args->stream};
    if (fp4_products(plan) == 1)
        return fp4_cublas_multiply(plan->device, &product, error);

    int64_t n = product.shape.n;
    product.shape.n = 2 * n;
    product.out_type = FP4_F32;
    product.c = static_cast<uint8_t *>(args->workspace) + FP4_CUBLAS_WORKSPACE_BYTES;
    product.factor = nullptr;
    FP4_TRY(fp4_cublas_multiply(plan->device, &product, error));
    return fp4_launch_gate(plan, args, static_cast<const float *>(product.c), 2 * n, n, error);
}

fp4_status plan_cublas(fp4_plan *plan, fp4_error *error) {
    plan->workspace_bytes = scratch_bytes(plan);
    plan->state_bytes = sizeof(float); // a zero on the device, for cuBLAS's beta
    return fp4_cublas_open(plan->device, plan->note, sizeof plan->note, error);
}

} // namespace

fp4_status fp4_plan_expanded_before(fp4_plan *plan, fp4_config * /*config*/, fp4_error *error) {
    plan->prepared_bytes = operand_bytes(plan);
    return plan_cublas(plan, error);
}

fp4_status fp4_prepare_expanded(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return expand_operands(plan, args, static_cast<uint8_t *>(args->prepared), error);
}

fp4_status fp4_launch_expanded_before(const fp4_plan *plan, const fp4_args *args,
                                      fp4_error *error) {
    return multiply(plan, args, static_cast<const uint8_t *>(args->prepared), error);
}

fp4_status fp4_plan_expanding(fp4_plan *plan, fp4_config * /*config*/, fp4_error *error) {
    FP4_TRY(plan_cublas(plan, error));
    plan->workspace_bytes += operand_bytes(plan);
    return FP4_OK;
}

fp4_status fp4_launch_expanding(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    uint8_t *operands = static_cast<uint8_t *>(args->workspace) + scratch_bytes(plan);
    FP4_TRY(expand_operands(plan, args, operands, error));
    return multiply(plan, args, operands, error);
}

fp4_status fp4_expand_weights(const fp4_plan *plan, const fp4_args *args, void *to,
                              fp4_error *error) {
    return dequantize(plan, args, args->b[0], to, plan->task.shape.n, plan->task.shape.n, error);
}
