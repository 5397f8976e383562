#include "experiments/harness/predict/predict.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/gate.h"
#include "reference/compare.h"
#include "reference/float_mode.h"
#include "reference/tensor_core.h"
#include "support/parallel.h"

enum { STRIP = 16 }; /* columns of C whose rows of B are widened once for all rows of A */

typedef struct prediction {
    fp4_dense dense;
    fp4_dense_shape shape;
    fp4_dtype operand_type;
    void *c;
    float *scratch; /* for each worker, a row of A and then a strip of each B */
    int64_t scratch_rows;
    fp4_progress *progress;
} prediction;

static void finish(const prediction *job, int64_t row, int64_t col, const float *sums) {
    float factor = (float)fp4_dense_factor(job->dense, 0, col);
    float x = job->dense.linear ? fmaf(sums[0], factor, fp4_dense_bias(job->dense, col))
                                : sums[0] * factor;
    if (job->shape.sides == 2)
        x = fp4_gate(x, sums[1] * (float)fp4_dense_factor(job->dense, 1, col));
    fp4_store(job->shape.out_type, job->c, row * job->shape.n + col, x);
}

static void blackwell_strip(void *context, int64_t first, int64_t end, int worker) {
    const prediction *job = context;
    const fp4_product *product = job->dense.product;
    for (int64_t row = 0; row < product->a.rows; row++) {
        for (int64_t col = first; col < end; col++) {
            float sums[2] = {0, 0};
            for (int side = 0; side <= (product->gated != 0); side++)
                sums[side] = fp4_blackwell_dot(&product->a, row, &product->b[side], col);
            finish(job, row, col, sums);
        }
    }
    fp4_progress_show(worker == 0 ? job->progress : NULL, end, job->shape.n);
}

static void hopper_strip(void *context, int64_t first, int64_t end, int worker) {
    const prediction *job = context;
    int64_t k = job->shape.k;
    int sides = job->shape.sides == 2 ? 2 : 1;
    float *a = job->scratch + worker * job->scratch_rows * k;
    float *b = a + k;
    for (int64_t col = first; col < end; col++)
        for (int side = 0; side < sides; side++)
            fp4_dense_values(job->dense, 1 + side, col, 0, k,
                             b + ((col - first) * sides + side) * k);
    for (int64_t row = 0; row < job->shape.m; row++) {
        fp4_dense_values(job->dense, 0, row, 0, k, a);
        for (int64_t col = first; col < end; col++) {
            float sums[2] = {0, 0};
            for (int side = 0; side < sides; side++)
                sums[side] = fp4_tensor_core_dot(&fp4_hopper_core, job->operand_type, 0, a,
                                                 b + ((col - first) * sides + side) * k, k);
            finish(job, row, col, sums);
        }
    }
    fp4_progress_show(worker == 0 ? job->progress : NULL, end, job->shape.n);
}

fp4_status fp4_predict_dense(fp4_card_model model, fp4_dense dense, void *c, int threads,
                             fp4_progress *progress, fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(fp4_dense_validate(dense, error));
    fp4_dense_shape shape = fp4_dense_shape_of(dense);
    threads = fp4_thread_count(threads);
    prediction job = {dense,
                      shape,
                      dense.linear && dense.linear->a.type == FP4_F16 ? FP4_F16 : FP4_BF16,
                      c,
                      .scratch_rows = 1 + shape.sides * STRIP,
                      .progress = progress};
    if (dense.linear && model == FP4_BLACKWELL_MODEL)
        return fp4_fail(error, FP4_INVALID,
                        "the blackwell model multiplies FP4 by FP4, with no bias");
    if (dense.linear && !fp4_floats_fit(&dense.linear->a, job.operand_type))
        return fp4_fail(error, FP4_INVALID, "the hopper model takes an A of bf16 or f16 values");
    if (model == FP4_BLACKWELL_MODEL) {
        fp4_parallel_for(shape.n, STRIP, threads, blackwell_strip, &job);
        return FP4_OK;
    }
    job.scratch = calloc((size_t)shape.k + 1, (size_t)(threads * job.scratch_rows) * sizeof(float));
    if (!job.scratch)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the widened operands");
    fp4_parallel_for(shape.n, STRIP, threads, hopper_strip, &job);
    free(job.scratch);
    return FP4_OK;
}

fp4_status fp4_predict(fp4_card_model model, const fp4_product *product, void *c, int threads,
                       fp4_error *error) {
    return fp4_predict_dense(model, (fp4_dense){.product = product}, c, threads, NULL, error);
}
