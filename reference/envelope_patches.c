/* The envelope of all outputs, with the summaries of a whole patch found at once. */
#include <stdlib.h>

#include "reference/float_mode.h"
#include "reference/linear_sums.h"
#include "support/parallel.h"

enum { SUMS, LOWS, HIGHS, SQUARES, MASSES, PLANES }; /* for each B */

/* A times one B, or two. */
typedef struct survey {
    fp4_row_source operands[3];
    int sides;
    int64_t m, n, k;
    double *steps[3]; /* by row */
    void (*finish)(const struct survey *job, int64_t row, int64_t col, const fp4_summary *sides);
    const fp4_product *product;
    const fp4_linear *linear;
    const fp4_envelope *envelope;
    fp4_estimate *radii;
    double factors[2];
} survey;

static void find_steps(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const survey *job = context;
    for (int i = 0; i <= job->sides; i++)
        for (int64_t row = first; row < fp4_min(end, i ? job->n : job->m); row++)
            job->steps[i][row] = fp4_operand_step(job->operands[i], row);
}

static void follow_row(const double *restrict sums, double *restrict lows, double *restrict highs,
                       int64_t count) {
    for (int64_t c = 0; c < ((count + FP4_LANES - 1) & -FP4_LANES); c++) {
        lows[c] = sums[c] < lows[c] ? sums[c] : lows[c];
        highs[c] = sums[c] > highs[c] ? sums[c] : highs[c];
    }
}

static double step_at(const survey *job, const fp4_patch *patch, int side, int64_t r, int64_t c) {
    return job->steps[0][patch->row + r] * job->steps[1 + side][patch->col + c];
}

/* The mass only tells whether f32 can round. It lies between the norm and sqrt(K) times that, which
 * mostly settles the question. */
static void find_masses(const survey *job, const fp4_patch *patch, int side, fp4_plane *planes) {
    int is_open = 0;
    for (int64_t r = 0; r < patch->rows; r++) {
        for (int64_t c = 0; c < patch->cols; c++) {
            double norm = sqrt(planes[SQUARES][r][c]), step = step_at(job, patch, side, r, c);
            double most = planes[MASSES][r][c] = norm * sqrt((double)job->k + 1);
            is_open |= norm < 0x1p24 * step && most >= 0x1p23 * step;
        }
    }
    if (is_open)
        fp4_patch_sum(patch, job->operands[0], job->operands[1 + side], FP4_MAGNITUDES,
                      planes[MASSES]);
}

static void sum_side(const survey *job, const fp4_patch *patch, int side, fp4_plane *planes) {
    fp4_row_source a = job->operands[0], b = job->operands[1 + side];
    for (int plane = SUMS; plane <= HIGHS; plane++)
        fp4_plane_clear(patch, planes[plane]);
    for (int64_t k = 0; k < job->k; k += FP4_SWING_STEP) {
        fp4_patch_add(patch, a, b, FP4_PRODUCTS, k, fp4_min(FP4_SWING_STEP, job->k - k),
                      planes[SUMS]);
        for (int64_t r = 0; r < patch->rows; r++)
            follow_row(planes[SUMS][r], planes[LOWS][r], planes[HIGHS][r], patch->cols);
    }
    fp4_patch_sum(patch, a, b, FP4_SQUARES, planes[SQUARES]);
    find_masses(job, patch, side, planes);
}

static void survey_patch(void *context, const fp4_patch *patch) {
    const survey *job = context;
    for (int side = 0; side < job->sides; side++)
        sum_side(job, patch, side, patch->planes + (int64_t)side * PLANES);
    for (int64_t r = 0; r < patch->rows; r++) {
        for (int64_t c = 0; c < patch->cols; c++) {
            fp4_summary summaries[2];
            for (int side = 0; side < job->sides; side++) {
                fp4_plane *planes = patch->planes + (int64_t)side * PLANES;
                summaries[side] = (fp4_summary){.count = job->k,
                                                .sum = planes[SUMS][r][c],
                                                .swing = planes[HIGHS][r][c] - planes[LOWS][r][c],
                                                .norm = sqrt(planes[SQUARES][r][c]),
                                                .mass = planes[MASSES][r][c],
                                                .step = step_at(job, patch, side, r, c)};
            }
            job->finish(job, patch->row + r, patch->col + c, summaries);
        }
    }
}

static fp4_status run_survey(survey *job, int threads, fp4_error *error) {
    double *steps = malloc((size_t)(job->m + 2 * job->n + 1) * sizeof *steps);
    if (!steps)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the envelope of the outputs");
    for (int i = 0; i < 3; i++)
        job->steps[i] = steps + (i ? job->m + (i - 1) * job->n : 0);
    fp4_parallel_for(fp4_max(job->m, job->n), (1 << 18) / (job->k + 1), threads, find_steps, job);
    fp4_patching patching = {job->m,  job->n, job->k,       job->sides * PLANES,
                             threads, NULL,   survey_patch, job};
    fp4_status status = fp4_for_each_patch(&patching, error);
    free(steps);
    return status;
}

static void finish_product(const survey *job, int64_t row, int64_t col, const fp4_summary *sides) {
    fp4_estimate x = fp4_honest_output(sides[0], job->factors[0], 0);
    fp4_range range = fp4_range_around(x);
    if (job->product->gated) {
        fp4_estimate y = fp4_honest_output(sides[1], job->factors[1], 0);
        range = fp4_honest_gate(range, fp4_range_around(y));
        x.value = fp4_silu(x.value) * y.value;
    }
    fp4_envelope_set(job->envelope, row * job->n + col, x.value, range);
}

fp4_status fp4_product_envelope(const fp4_product *product, const fp4_envelope *envelope,
                                int threads, fp4_error *error) {
    survey job = {.operands = {{.matrix = &product->a}},
                  .sides = product->gated ? 2 : 1,
                  .m = product->a.rows,
                  .n = product->b[0].rows,
                  .k = product->a.cols,
                  .finish = finish_product,
                  .product = product,
                  .envelope = envelope};
    for (int side = 0; side < job.sides; side++) {
        job.operands[1 + side].matrix = &product->b[side];
        job.factors[side] =
            fp4_honest_factor(product->a.tensor_scale, product->b[side].tensor_scale);
    }
    return run_survey(&job, threads, error);
}

static void finish_linear(const survey *job, int64_t row, int64_t col, const fp4_summary *sides) {
    double factor = fp4_honest_factor(job->linear->a_scale, fp4_linear_scale(job->linear, col));
    fp4_estimate x = fp4_honest_output(sides[0], factor, fp4_linear_bias(job->linear, col));
    if (job->radii)
        job->radii[row * job->n + col] = x;
    else
        fp4_envelope_set(job->envelope, row * job->n + col, x.value, fp4_range_around(x));
}

static survey linear_survey(const fp4_linear *linear) {
    return (survey){.operands = {{.floats = &linear->a}, {.matrix = &linear->b}},
                    .sides = 1,
                    .m = linear->a.rows,
                    .n = linear->b.rows,
                    .k = linear->a.cols,
                    .finish = finish_linear,
                    .linear = linear};
}

fp4_status fp4_linear_envelope(const fp4_linear *linear, const fp4_envelope *envelope, int threads,
                               fp4_error *error) {
    survey job = linear_survey(linear);
    job.envelope = envelope;
    return run_survey(&job, threads, error);
}

fp4_status fp4_linear_radii(const fp4_linear *linear, fp4_estimate *radii, int threads,
                            fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(fp4_linear_validate(linear, error));
    survey job = linear_survey(linear);
    job.radii = radii;
    return run_survey(&job, threads, error);
}
