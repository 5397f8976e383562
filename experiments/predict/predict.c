#include "experiments/predict/predict.h"

#include <stdlib.h>

#include "kernels/gate.h"
#include "reference/estimate.h"
#include "reference/gemm.h"
#include "reference/parallel.h"

enum { STRIP = 16 }; /* columns of C whose rows of B are widened once for all rows of A */

typedef struct prediction {
    const fp4_tensor_core *core;
    const fp4_product *product;
    float factors[2];
    void *c;
    float *scratch; /* for each worker, a row of A and then a strip of each B */
    int64_t scratch_rows;
} prediction;

static void predict_strip(void *context, int64_t first, int64_t end, int worker) {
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
                sums[side] = fp4_tensor_core_dot(job->core, FP4_BF16, 0, a,
                                                 b + ((col - first) * sides + side) * k, k) *
                             job->factors[side];
            fp4_store(product->out_type, job->c, row * product->b[0].rows + col,
                      product->gated ? fp4_gate(sums[0], sums[1]) : sums[0]);
        }
    }
}

fp4_status fp4_predict(const fp4_tensor_core *core, const fp4_product *product, void *c,
                       int threads, fp4_error *error) {
    FP4_TRY(fp4_product_validate(product, error));
    int sides = product->gated ? 2 : 1;
    threads = fp4_thread_count(threads);
    prediction job = {.core = core, .product = product, .c = c, .scratch_rows = 1 + sides * STRIP};
    for (int side = 0; side < sides; side++)
        job.factors[side] = (float)fp4_estimate_factor(&product->a, &product->b[side]).value;
    job.scratch =
        calloc((size_t)product->a.cols + 1, (size_t)(threads * job.scratch_rows) * sizeof(float));
    if (!job.scratch)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the widened operands");
    fp4_parallel_for(product->b[0].rows, STRIP, threads, predict_strip, &job);
    free(job.scratch);
    return FP4_OK;
}
