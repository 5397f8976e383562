/* All outputs of a weight-only product: f64 sums with a proven error settle nearly all, and the
 * definition does the rest. */
#include <stdlib.h>

#include "reference/float_mode.h"
#include "reference/linear_sums.h"
#include "reference/tiles.h"
#include "support/parallel.h"
#include "support/sizes.h"

/* A row of A: the sum of its magnitudes, and that in units of their common step. */
typedef struct row_mass {
    double mass, span;
} row_mass;

typedef struct linear_job {
    const fp4_linear *linear;
    row_mass *rows;
    void *c;                 /* for rounded outputs, */
    fp4_estimate *estimates; /* or for these */
} linear_job;

typedef struct column {
    fp4_row_range range;
    fp4_estimate factor;
    double bias;
} column;

static void weigh_rows(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const linear_job *job = context;
    fp4_row_source a = {.floats = &job->linear->a};
    for (int64_t row = first; row < end; row++) {
        double mass = 0, step = INFINITY, values[16];
        for (int64_t k = 0; k < a.floats->cols; k += FP4_COUNT(values)) {
            fp4_row_source_values(a, row, k, FP4_COUNT(values), values);
            step = fp4_common_step(values, FP4_COUNT(values), step);
            for (int i = 0; i < FP4_COUNT(values); i++)
                mass += fabs(values[i]);
        }
        job->rows[row] = (row_mass){mass, mass / step};
    }
}

/* No partial sum is above the row's mass times the largest weight. If that is under 2^52 of the
 * terms' common step, nothing rounds. Otherwise each addition loses at most 2^-53 of it. */
static fp4_estimate finish(double sum, int64_t k, const row_mass *row, const column *col) {
    double scaled = sum * col->factor.value, value = scaled + col->bias + 0; /* zero is +0 */
    if (!isfinite(value))
        return (fp4_estimate){value, 0};
    double error = fabs(sum) * col->factor.error;
    if (row->span * col->range.span >= 0x1p52)
        error +=
            fp4_patch_depth(k) * 0x1p-51 * row->mass * col->range.largest * fabs(col->factor.value);
    if (error != 0 || value - scaled != col->bias || value - col->bias != scaled)
        error += fabs(value) * 0x1p-50;
    return (fp4_estimate){value, error};
}

static void settle_row(const linear_job *job, const fp4_patch *patch, int64_t r,
                       const double *values, const double *errors) {
    const fp4_linear *linear = job->linear;
    uint32_t bits[FP4_PATCH_COLS];
    int64_t row = patch->row + r, padded = fp4_round_up(patch->cols, FP4_LANES);
    if (patch->simd->settle(linear->out_type, values, errors, padded, bits))
        for (int64_t i = 0; i < patch->cols; i++)
            if (bits[i] == FP4_UNSETTLED)
                bits[i] = fp4_encode(fp4_dtype_encoding(linear->out_type),
                                     fp4_linear_at(linear, row, patch->col + i));
    fp4_store_row(linear->out_type, bits, patch->cols, job->c, row * linear->b.rows + patch->col);
}

static void multiply_patch(void *context, const fp4_patch *patch) {
    const linear_job *job = context;
    const fp4_linear *linear = job->linear;
    fp4_patch_sum(patch, (fp4_row_source){.floats = &linear->a},
                  (fp4_row_source){.matrix = &linear->b}, FP4_PRODUCTS, patch->planes[0]);
    column cols[FP4_PATCH_COLS];
    for (int64_t c = 0, col = patch->col; c < patch->cols; c++, col++)
        cols[c] = (column){fp4_row_range_of(&linear->b, col), fp4_linear_factor(linear, col),
                           fp4_linear_bias(linear, col)};
    for (int64_t r = 0, row = patch->row; r < patch->rows; r++, row++) {
        double *values = patch->planes[0][r], errors[FP4_PATCH_COLS] = {0};
        for (int64_t c = 0; c < patch->cols; c++) {
            fp4_estimate output = finish(values[c], linear->a.cols, &job->rows[row], &cols[c]);
            values[c] = output.value;
            errors[c] = output.error;
            if (job->estimates)
                job->estimates[row * linear->b.rows + patch->col + c] = output;
        }
        if (!job->estimates)
            settle_row(job, patch, r, values, errors);
    }
}

static fp4_status multiply(const fp4_simd *simd, linear_job job, int threads, fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    const fp4_linear *linear = job.linear;
    FP4_TRY(fp4_linear_validate(linear, error));
    int64_t m = linear->a.rows, n = linear->b.rows, k = linear->a.cols;
    job.rows = malloc((size_t)(m + 1) * sizeof *job.rows);
    if (!job.rows)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the rows of A");
    fp4_parallel_for(m, (1 << 17) / (k + 1), threads, weigh_rows, &job);
    fp4_status status =
        fp4_for_each_patch(&(fp4_patching){m, n, k, 1, threads, simd, multiply_patch, &job}, error);
    free(job.rows);
    return status;
}

fp4_status fp4_linear_gemm_with(const fp4_simd *simd, const fp4_linear *linear, void *c,
                                int threads, fp4_error *error) {
    return multiply(simd, (linear_job){.linear = linear, .c = c}, threads, error);
}

fp4_status fp4_linear_gemm(const fp4_linear *linear, void *c, int threads, fp4_error *error) {
    return fp4_linear_gemm_with(NULL, linear, c, threads, error);
}

fp4_status fp4_linear_estimates(const fp4_linear *linear, fp4_estimate *estimates, int threads,
                                fp4_error *error) {
    return multiply(NULL, (linear_job){.linear = linear, .estimates = estimates}, threads, error);
}
