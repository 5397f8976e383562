#include "experiments/predict/predict.h"

#include <stdlib.h>

#include "kernels/gate.h"
#include "reference/estimate.h"
#include "reference/gemm.h"
#include "reference/parallel.h"
#include "reference/tensor_core.h"

enum { STRIP = 16 }; /* columns of C whose rows of B are widened once for all rows of A */

typedef struct prediction {
    const fp4_product *product;
    float factors[2];
    void *c;
    float *scratch; /* for each worker, a row of A and then a strip of each B */
    int64_t scratch_rows;
} prediction;

static void finish(const prediction *job, int64_t row, int64_t col, const float *sums) {
    const fp4_product *product = job->product;
    float x = sums[0] * job->factors[0];
    fp4_store(product->out_type, job->c, row * product->b[0].rows + col,
              product->gated ? fp4_gate(x, sums[1] * job->factors[1]) : x);
}

static void blackwell_strip(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const prediction *job = context;
    const fp4_product *product = job->product;
    for (int64_t row = 0; row < product->a.rows; row++) {
        for (int64_t col = first; col < end; col++) {
            float sums[2] = {0, 0};
            for (int side = 0; side <= (product->gated != 0); side++)
                sums[side] = fp4_blackwell_dot(&product->a, row, &product->b[side], col);
            finish(job, row, col, sums);
        }
    }
}

static void hopper_strip(void *context, int64_t first, int64_t end, int worker) {
    const prediction *job = context;
    const fp4_product *product = job->product;
    int64_t k = product->a.cols;
    int sides = product->gated ? 2 : 1;
    float *a = job->scratch + worker * job->scratch_rows * k;
    float *b = a + k;
    for (int64_t col = first; col < end; col++)
        for (int side = 0; side < sides; side++)
            fp4_matrix_values(&product->b[side], col, 0, k, b + ((col - first) * sides + side) * k);
    for (int64_t row = 0; row < product->a.rows; row++) {
        fp4_matrix_values(&product->a, row, 0, k, a);
        for (int64_t col = first; col < end; col++) {
            float sums[2] = {0, 0};
            for (int side = 0; side < sides; side++)
                sums[side] = fp4_tensor_core_dot(&fp4_hopper_core, FP4_BF16, 0, a,
                                                 b + ((col - first) * sides + side) * k, k);
            finish(job, row, col, sums);
        }
    }
}

fp4_status fp4_predict(fp4_card_model model, const fp4_product *product, void *c, int threads,
                       fp4_error *error) {
    FP4_TRY(fp4_product_validate(product, error));
    int sides = product->gated ? 2 : 1;
    threads = fp4_thread_count(threads);
    prediction job = {.product = product, .c = c, .scratch_rows = 1 + sides * STRIP};
    for (int side = 0; side < sides; side++)
        job.factors[side] = (float)fp4_estimate_factor(&product->a, &product->b[side]).value;
    if (model == FP4_BLACKWELL_MODEL) {
        fp4_parallel_for(product->b[0].rows, STRIP, threads, blackwell_strip, &job);
        return FP4_OK;
    }
    job.scratch =
        calloc((size_t)product->a.cols + 1, (size_t)(threads * job.scratch_rows) * sizeof(float));
    if (!job.scratch)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the widened operands");
    fp4_parallel_for(product->b[0].rows, STRIP, threads, hopper_strip, &job);
    free(job.scratch);
    return FP4_OK;
}
