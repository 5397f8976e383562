#include "reference/bound.h"

#include <stdlib.h>

#include "reference/estimate.h"
#include "reference/float_mode.h"
#include "reference/gemm.h"
#include "reference/patches.h"
#include "reference/ranges.h"
#include "reference/tiles.h"
#include "support/parallel.h"
#include "support/sizes.h"

typedef struct bounding {
    const fp4_product *product;
    const fp4_matrix *operands[3];
    double *steps[3]; /* by row: the largest power of two that divides every element */
    fp4_estimate factors[2];
    fp4_interval *bounds;
} bounding;

static void find_steps(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const bounding *job = context;
    for (int i = 0; i < 3 && job->operands[i]; i++)
        for (int64_t row = first; row < fp4_min(end, job->operands[i]->rows); row++)
            job->steps[i][row] =
                fp4_operand_step((fp4_row_source){.matrix = job->operands[i]}, row);
}

/* The f64 sums are exact wherever f32 is, and elsewhere off by under 2^-33 of the bound. */
static void sum_ranges(const bounding *job, const fp4_tile *tile, const fp4_tile *masses, int side,
                       int64_t r, fp4_range *ranges) {
    const double *b_steps = job->steps[1 + side] + tile->col;
    double a_step = job->steps[0][tile->row + r], factor = job->factors[side].value;
    for (int64_t c = 0; c < tile->cols; c++) {
        double sum = tile->sums[side][r * tile->stride + c];
        double mass = masses->sums[side][r * tile->stride + c];
        double error = fp4_f32_error(job->product->a.cols, mass, a_step * b_steps[c]);
        ranges[c] = fp4_ordered((sum - error) * factor, (sum + error) * factor);
    }
}

static void bound_tile(void *context, const fp4_cpu_tiling *tiling, int64_t index, void *scratch) {
    const bounding *job = context;
    const fp4_product *product = job->product;
    const fp4_simd *simd = fp4_simd_best();
    fp4_tile sums = fp4_tile_sum(simd, tiling, product, index, 0, scratch).tile;
    fp4_tile masses =
        fp4_tile_sum(simd, tiling, product, index, 1, (char *)scratch + tiling->scratch_bytes).tile;
    /* A gate or a factor rounds in f32 once more, which can carry an output over a midpoint. */
    int slack = product->gated || job->factors[0].error != 0;
    for (int64_t r = 0; r < sums.rows; r++) {
        fp4_range ranges[2][FP4_MAX_TILE_COLS];
        for (int side = 0; side <= (product->gated != 0); side++)
            sum_ranges(job, &sums, &masses, side, r, ranges[side]);
        fp4_interval *bounds = job->bounds + (sums.row + r) * product->b[0].rows + sums.col;
        for (int64_t c = 0; c < sums.cols; c++) {
            fp4_range output =
                product->gated ? fp4_gate_range(ranges[0][c], ranges[1][c]) : ranges[0][c];
            bounds[c] = (fp4_interval){fp4_round_and_move(product->out_type, output.low, -slack),
                                       fp4_round_and_move(product->out_type, output.high, slack)};
        }
    }
}

fp4_status fp4_gemm_bounds(const fp4_product *product, fp4_interval *bounds, int threads,
                           fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(fp4_product_validate(product, error));
    int64_t m = product->a.rows, n = product->b[0].rows;
    double *steps = malloc((size_t)(m + 2 * n + 1) * sizeof *steps);
    if (!steps)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the bounds of the outputs");
    bounding job = {.product = product,
                    .operands = {&product->a},
                    .steps = {steps, steps + m, steps + m + n},
                    .bounds = bounds};
    for (int side = 0; side <= (product->gated != 0); side++) {
        job.operands[1 + side] = &product->b[side];
        job.factors[side] = fp4_estimate_factor(&product->a, &product->b[side]);
    }
    fp4_parallel_for(fp4_max(m, n), 512, threads, find_steps, &job);
    fp4_status status = fp4_for_each_tile(product, 2, threads, bound_tile, &job, error);
    free(steps);
    return status;
}
