#include "reference/bound.h"

#include <stdlib.h>

#include "reference/blocks.h"
#include "reference/estimate.h"
#include "reference/gemm.h"
#include "reference/parallel.h"
#include "reference/rounding.h"
#include "reference/sizes.h"
#include "reference/tiles.h"

#define SILU_LOWEST_AT (-1.2784645427610738)

typedef struct range {
    double low, high;
} range;

typedef struct bounding {
    const fp4_product *product;
    const fp4_matrix *operands[3];
    double *steps[3]; /* by row: the largest power of two that divides every element */
    fp4_estimate factors[2];
    fp4_interval *bounds;
} bounding;

static double lowest_bit(double magnitude) {
    int64_t bits = fp4_double_bits(magnitude), significand = bits | INT64_C(1) << 52;
    return fp4_power_of_two((bits >> 52) - 1023 - 52 + __builtin_ctzll((uint64_t)significand));
}

/* Infinite for a row of zeros. */
static double row_step(const fp4_matrix *matrix, int64_t row) {
    const double *scale_values = fp4_scale_table(matrix->format);
    const uint8_t *codes = fp4_row_codes(matrix, row), *scales = fp4_row_scales(matrix, row);
    int64_t bytes = fp4_block_size(matrix->format) / 2;
    double step = INFINITY;
    for (int64_t block = 0; block < fp4_row_blocks(matrix); block++) {
        double scale = fabs(scale_values[scales[block]]);
        if (!(scale > 0) || lowest_bit(scale) / 2 >= step)
            continue;
        int used = 0;
        for (int64_t i = block * bytes; i < (block + 1) * bytes; i++)
            used |= fp4_doubled_codes[codes[i] & 7] | fp4_doubled_codes[codes[i] >> 4 & 7];
        if (used)
            step = fmin(step, lowest_bit(scale) / 2 * (used & -used));
    }
    return step;
}

static void find_steps(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const bounding *job = context;
    for (int i = 0; i < 3 && job->operands[i]; i++)
        for (int64_t row = first; row < fp4_min(end, job->operands[i]->rows); row++)
            job->steps[i][row] = row_step(job->operands[i], row);
}

/* The most by which f32 additions in any order, rounded or truncated, can miss a sum of K products
 * that are multiples of `step` and whose magnitudes add up to `mass`. */
static double f32_error(int64_t k, double mass, double step) {
    if (step >= 0x1p-126 && mass < 0x1p24 * step && mass < 0x1p127)
        return 0;
    return (double)k * 0x1p-23 * mass;
}

static range ordered(double a, double b) {
    return a <= b ? (range){a, b} : (range){b, a};
}

static range silu_range(range x) {
    range silu = ordered(fp4_silu(x.low), fp4_silu(x.high));
    if (x.low <= SILU_LOWEST_AT && SILU_LOWEST_AT <= x.high)
        silu.low = fp4_silu(SILU_LOWEST_AT);
    return silu;
}

static range gate_range(range x, range y) {
    if (isnan(x.low) || isnan(y.low))
        return (range){NAN, NAN};
    range silu = silu_range(x);
    range left = ordered(silu.low * y.low, silu.low * y.high);
    range right = ordered(silu.high * y.low, silu.high * y.high);
    return (range){fmin(left.low, right.low), fmax(left.high, right.high)};
}

/* Rounds, then moves by `ulps` along the type's values, which end at Inf. */
static float round_and_move(fp4_dtype type, double value, int ulps) {
    if (isnan(value))
        return NAN;
    fp4_encoding to = fp4_dtype_encoding(type);
    int64_t magnitude = fp4_round_magnitude(to, value);
    int64_t place = (value < 0 ? -magnitude : magnitude) + ulps;
    magnitude = fp4_min(place < 0 ? -place : place, to.top);
    return fp4_dtype_value(type, (uint32_t)magnitude | (place < 0 ? to.sign : 0));
}

/* The f64 sums are exact wherever f32 is, and elsewhere off by under 2^-33 of the bound. */
static void sum_ranges(const bounding *job, const fp4_tile *tile, const fp4_tile *masses, int side,
                       int64_t r, range *ranges) {
    const double *b_steps = job->steps[1 + side] + tile->col;
    double a_step = job->steps[0][tile->row + r], factor = job->factors[side].value;
    for (int64_t c = 0; c < tile->cols; c++) {
        double sum = tile->sums[side][r * tile->stride + c];
        double mass = masses->sums[side][r * tile->stride + c];
        double error = f32_error(job->product->a.cols, mass, a_step * b_steps[c]);
        ranges[c] = ordered((sum - error) * factor, (sum + error) * factor);
    }
}

static void bound_tile(void *context, const fp4_tiling *tiling, int64_t index, void *scratch) {
    const bounding *job = context;
    const fp4_product *product = job->product;
    const fp4_simd *simd = fp4_simd_best();
    fp4_tile sums = fp4_tile_sum(simd, tiling, product, index, 0, scratch).tile;
    fp4_tile masses =
        fp4_tile_sum(simd, tiling, product, index, 1, (char *)scratch + tiling->scratch_bytes).tile;
    /* A gate or a factor rounds in f32 once more, which can carry an output over a midpoint. */
    int slack = product->gated || job->factors[0].error != 0;
    for (int64_t r = 0; r < sums.rows; r++) {
        range ranges[2][FP4_MAX_TILE_COLS];
        for (int side = 0; side <= (product->gated != 0); side++)
            sum_ranges(job, &sums, &masses, side, r, ranges[side]);
        fp4_interval *bounds = job->bounds + (sums.row + r) * product->b[0].rows + sums.col;
        for (int64_t c = 0; c < sums.cols; c++) {
            range output = product->gated ? gate_range(ranges[0][c], ranges[1][c]) : ranges[0][c];
            bounds[c] = (fp4_interval){round_and_move(product->out_type, output.low, -slack),
                                       round_and_move(product->out_type, output.high, slack)};
        }
    }
}

fp4_status fp4_gemm_bounds(const fp4_product *product, fp4_interval *bounds, int threads,
                           fp4_error *error) {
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
