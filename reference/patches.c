#include "reference/patches.h"

#include <stdlib.h>

#include "reference/blocks.h"
#include "reference/ranges.h"
#include "support/parallel.h"

enum { RUN = 16 }; /* loops of a fixed count vectorise */

static int64_t length_of(fp4_row_source operand) {
    return operand.matrix ? operand.matrix->cols : operand.floats->cols;
}

static const double pairs[256][2] = FP4_CODE_PAIRS;

static void expand_codes(const fp4_matrix *matrix, int64_t row, int64_t first, int64_t count,
                         double *restrict values) {
    const uint8_t *restrict codes = fp4_row_codes(matrix, row) + first / 2;
    const uint8_t *scales = fp4_row_scales(matrix, row);
    const double *scale_values = fp4_scale_table(matrix->format);
    int block_bits = matrix->format == FP4_MXFP4 ? 5 : 4;
    for (int64_t k = 0; k < count; k += RUN, codes += RUN / 2, values += RUN) {
        double scale = scale_values[scales[(first + k) >> block_bits]];
#pragma GCC unroll 8
        for (int64_t i = 0; i < RUN / 2; i++) {
            typedef double pair __attribute__((vector_size(16)));
            pair two;
            memcpy(&two, pairs[codes[i]], sizeof two);
            two *= scale;
            memcpy(values + 2 * i, &two, sizeof two);
        }
    }
}

/* In the fields of an f32, an f16's bits are its value over 2^112. */
static float widen_f16(uint32_t bits) {
    uint32_t magnitude = (bits & 0x7FFF) << 13, top = magnitude >= 0x7C00U << 13 ? 0x7F800000 : 0;
    return fp4_bits_float((bits & 0x8000) << 16 | magnitude | top) * 0x1p112F;
}

static void widen_floats(fp4_dtype type, const char *restrict from, double *restrict values) {
    if (type == FP4_BF16)
        for (int i = 0; i < RUN; i++)
            values[i] = fp4_bits_float(fp4_load_bits(FP4_BF16, from, i) << 16);
    else if (type == FP4_F16)
        for (int i = 0; i < RUN; i++)
            values[i] = widen_f16(fp4_load_bits(FP4_F16, from, i));
    else
        for (int i = 0; i < RUN; i++)
            values[i] = fp4_bits_float(fp4_load_bits(FP4_F32, from, i));
}

void fp4_row_source_values(fp4_row_source operand, int64_t row, int64_t first, int64_t count,
                           double *values) {
    if (operand.matrix) {
        expand_codes(operand.matrix, row, first, count, values);
        return;
    }
    const fp4_floats *floats = operand.floats;
    int64_t size = fp4_dtype_size(floats->type);
    const char *from = (const char *)floats->values + (row * floats->cols + first) * size;
    for (int64_t k = 0; k < count; k += RUN)
        widen_floats(floats->type, from + k * size, values + k);
}

static double step_of_codes(const fp4_matrix *matrix, int64_t row) {
    const double *scale_values = fp4_scale_table(matrix->format);
    const uint8_t *codes = fp4_row_codes(matrix, row), *scales = fp4_row_scales(matrix, row);
    int64_t bytes = fp4_block_size(matrix->format) / 2;
    double step = INFINITY;
    for (int64_t block = 0; block < fp4_row_blocks(matrix); block++) {
        double scale = fabs(scale_values[scales[block]]);
        if (!(scale > 0) || fp4_lowest_bit(scale) / 2 >= step)
            continue;
        int used = 0;
        for (int64_t i = block * bytes; i < (block + 1) * bytes; i++)
            used |= fp4_doubled_codes[codes[i] & 7] | fp4_doubled_codes[codes[i] >> 4 & 7];
        if (used)
            step = fmin(step, fp4_lowest_bit(scale) / 2 * (used & -used));
    }
    return step;
}

double fp4_operand_step(fp4_row_source operand, int64_t row) {
    if (operand.matrix)
        return step_of_codes(operand.matrix, row);
    double step = INFINITY;
    for (int64_t k = 0; k < length_of(operand); k += RUN) {
        double values[RUN];
        fp4_row_source_values(operand, row, k, RUN, values);
        step = fp4_common_step(values, RUN, step);
    }
    return step;
}

static void unpack(fp4_row_source operand, fp4_terms terms, int64_t row, int64_t first,
                   int64_t count, double *values) {
    fp4_row_source_values(operand, row, first, count, values);
    for (double *run = values; terms == FP4_SQUARES && run < values + count; run += RUN)
        for (int i = 0; i < RUN; i++)
            run[i] *= run[i];
    for (double *run = values; terms == FP4_MAGNITUDES && run < values + count; run += RUN)
        for (int i = 0; i < RUN; i++)
            run[i] = fabs(run[i]);
}

/* A panel reads a few cache lines from each of many rows, which the hardware does not foresee. */
static void prefetch(const fp4_matrix *matrix, int64_t row, int64_t first, int64_t count) {
    if (!matrix || row >= matrix->rows)
        return;
    __builtin_prefetch(fp4_row_scales(matrix, row) + first / fp4_block_size(matrix->format));
    for (int64_t at = first / 2; at < (first + count) / 2; at += 64)
        __builtin_prefetch(fp4_row_codes(matrix, row) + at);
}

void fp4_patch_add(const fp4_patch *patch, fp4_row_source a, fp4_row_source b, fp4_terms terms,
                   int64_t first, int64_t count, fp4_plane sums) {
    fp4_stretch *panel = patch->unpacked, *rows = panel + FP4_PANEL;
    for (int64_t r = 0; r < patch->rows; r++)
        unpack(a, terms, patch->row + r, first, count, rows[r].values);
    for (int64_t c = 0; c < patch->cols; c += FP4_PANEL) {
        for (int64_t i = 0; i < FP4_PANEL; i++) { /* past the last column, it is repeated */
            int64_t col = patch->col + fp4_min(c + i, patch->cols - 1);
            prefetch(b.matrix, col + 2L * FP4_PANEL, first, count);
            unpack(b, terms, col, first, count, panel[i].values);
        }
        patch->simd->add_dots(rows, patch->rows, panel, count, &sums[0][c], FP4_PATCH_COLS);
    }
}

void fp4_plane_clear(const fp4_patch *patch, fp4_plane plane) {
    for (int64_t r = 0; r < patch->rows; r++)
        memset(plane[r], 0, (size_t)fp4_round_up(patch->cols, FP4_LANES) * sizeof **plane);
}

void fp4_patch_sum(const fp4_patch *patch, fp4_row_source a, fp4_row_source b, fp4_terms terms,
                   fp4_plane sums) {
    fp4_plane_clear(patch, sums);
    for (int64_t k = 0; k < length_of(a); k += FP4_STRETCH)
        fp4_patch_add(patch, a, b, terms, k, fp4_min(FP4_STRETCH, length_of(a) - k), sums);
}

enum { STRETCHES = FP4_PANEL + FP4_PATCH_ROWS };

typedef struct patch_loop {
    const fp4_patching *patching;
    int64_t rows, cols, down; /* of a whole patch, and how many lie in a column of them */
    char *scratch;
    size_t bytes_per_worker;
} patch_loop;

static void visit_patches(void *context, int64_t first, int64_t end, int worker) {
    const patch_loop *loop = context;
    const fp4_patching *patching = loop->patching;
    fp4_stretch *scratch = (void *)(loop->scratch + (size_t)worker * loop->bytes_per_worker);
    for (int64_t index = first; index < end; index++) {
        fp4_patch patch = {.row = index % loop->down * loop->rows,
                           .col = index / loop->down * loop->cols,
                           .simd = patching->simd ? patching->simd : fp4_simd_best(),
                           .unpacked = scratch,
                           .planes = (void *)(scratch + STRETCHES)};
        patch.rows = fp4_min(loop->rows, patching->m - patch.row);
        patch.cols = fp4_min(loop->cols, patching->n - patch.col);
        patching->visit(patching->context, &patch);
    }
}

fp4_status fp4_for_each_patch(const fp4_patching *patching, fp4_error *error) {
    int64_t m = patching->m, n = patching->n;
    if (m == 0 || n == 0)
        return FP4_OK;
    /* A thread is worth starting for a few million multiplies, and decoding B costs 8 rows. */
    double shares = 1 + ((double)m + 8) * (double)n * ((double)patching->k + 256) / 4e6;
    int workers = (int)fmin(fp4_thread_count(patching->threads), shares);
    patch_loop loop = {.patching = patching, .down = fp4_divide_up(m, FP4_PATCH_ROWS)};
    loop.rows = fp4_divide_up(m, loop.down);
    int64_t across =
        fp4_round_up(loop.down * fp4_divide_up(n, FP4_PATCH_COLS), workers) / loop.down;
    loop.cols = fp4_round_up(fp4_divide_up(n, across), FP4_LANES);
    loop.bytes_per_worker =
        STRETCHES * sizeof(fp4_stretch) + (size_t)patching->planes * sizeof(fp4_plane);
    loop.scratch = aligned_alloc(64, (size_t)workers * loop.bytes_per_worker);
    if (!loop.scratch)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the tiles of %d threads", workers);
    fp4_parallel_for(loop.down * fp4_divide_up(n, loop.cols), 1, workers, visit_patches, &loop);
    free(loop.scratch);
    return FP4_OK;
}
