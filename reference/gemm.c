/* All outputs: f64 sums with a proven error settle nearly all, and the definition does the rest. */
#include "reference/gemm.h"

#include <inttypes.h>

#include "reference/estimate.h"
#include "reference/float_mode.h"
#include "reference/rounding.h"
#include "reference/tiles.h"
#include "support/sizes.h"

#define MAX_K (INT64_C(1) << 39) /* the definition's 64-bit bins hold this many */

fp4_status fp4_output_validate(int64_t m, int64_t n, int64_t k, int64_t most_k, fp4_dtype type,
                               fp4_error *error) {
    if (k > most_k || !fp4_size_fits(m, n))
        return fp4_fail(error, FP4_INVALID, "%" PRId64 "x%" PRId64 "x%" PRId64 " is too large", m,
                        n, k);
    if ((unsigned)type > FP4_F32)
        return fp4_fail(error, FP4_INVALID, "the output is bf16, f16 or f32, not %s",
                        fp4_dtype_name(type));
    return FP4_OK;
}

static fp4_status validate_operand(const char *name, const fp4_matrix *matrix, const fp4_matrix *a,
                                   fp4_error *error) {
    fp4_error cause;
    if (fp4_matrix_validate(matrix, &cause) != FP4_OK)
        return fp4_fail(error, FP4_INVALID, "%s: %s", name, cause.text);
    if (matrix->format != a->format)
        return fp4_fail(error, FP4_INVALID, "A is %s, but %s is %s", fp4_format_name(a->format),
                        name, fp4_format_name(matrix->format));
    if (matrix->cols != a->cols)
        return fp4_fail(error, FP4_INVALID, "K is %" PRId64 " in A, but %" PRId64 " in %s", a->cols,
                        matrix->cols, name);
    return FP4_OK;
}

fp4_status fp4_product_validate(const fp4_product *product, fp4_error *error) {
    const fp4_matrix *a = &product->a, *b = product->b;
    FP4_TRY(validate_operand("A", a, a, error));
    FP4_TRY(validate_operand("B", &b[0], a, error));
    if (product->gated) {
        FP4_TRY(validate_operand("B2", &b[1], a, error));
        if (b[1].rows != b[0].rows)
            return fp4_fail(error, FP4_INVALID, "N is %" PRId64 " in B, but %" PRId64 " in B2",
                            b[0].rows, b[1].rows);
    }
    return fp4_output_validate(a->rows, b[0].rows, a->cols, MAX_K, product->out_type, error);
}

/* Applies the tensor scales to a row of sums in place, and returns that row. */
static double *scale_row(const fp4_summed_tile *summed, int side, int64_t r, fp4_estimate factor,
                         double *errors) {
    double *sums = summed->tile.sums[side] + r * summed->tile.stride;
    fp4_tile_errors(summed, side, r, errors);
    if (factor.value == 1 && factor.error == 0)
        return sums;
    for (int64_t c = 0; c < summed->tile.cols; c++) {
        errors[c] = 2 * errors[c] * fabs(factor.value) + fabs(sums[c]) * factor.error;
        sums[c] = sums[c] * factor.value + 0; /* an exact zero is +0 */
    }
    return sums;
}

static void gate_row(double *x, double *x_errors, const double *y, const double *y_errors,
                     int64_t count) {
    for (int64_t c = 0; c < count; c++) {
        fp4_estimate gated =
            fp4_estimate_gate((fp4_estimate){x[c], x_errors[c]}, (fp4_estimate){y[c], y_errors[c]});
        x[c] = gated.value;
        x_errors[c] = gated.error;
    }
}

void fp4_store_row(fp4_dtype type, const uint32_t *bits, int64_t count, void *c, int64_t first) {
    uint16_t narrow[FP4_MAX_TILE_COLS];
    for (int64_t i = 0; i < ((count + FP4_LANES - 1) & -FP4_LANES); i++)
        narrow[i] = (uint16_t)bits[i];
    int64_t size = fp4_dtype_size(type);
    memcpy((char *)c + first * size, type == FP4_F32 ? (const void *)bits : narrow,
           (size_t)(count * size));
}

void fp4_gemm_tile(const fp4_simd *simd, const fp4_cpu_tiling *tiling, const fp4_product *product,
                   int64_t index, void *scratch, void *c) {
    fp4_summed_tile summed = fp4_tile_sum(simd, tiling, product, index, 0, scratch);
    const fp4_tile *tile = &summed.tile;
    fp4_estimate factors[2] = {fp4_estimate_factor(&product->a, &product->b[0]),
                               fp4_estimate_factor(&product->a, &product->b[product->gated != 0])};
    fp4_dtype type = product->out_type;
    for (int64_t r = 0; r < tile->rows; r++) {
        double errors[2][FP4_MAX_TILE_COLS];
        uint32_t bits[FP4_MAX_TILE_COLS];
        double *values = scale_row(&summed, 0, r, factors[0], errors[0]);
        if (product->gated)
            gate_row(values, errors[0], scale_row(&summed, 1, r, factors[1], errors[1]), errors[1],
                     tile->cols);
        if (simd->settle(type, values, errors[0], fp4_round_up(tile->cols, FP4_LANES), bits))
            for (int64_t i = 0; i < tile->cols; i++)
                if (bits[i] == FP4_UNSETTLED)
                    bits[i] = fp4_encode(fp4_dtype_encoding(type),
                                         fp4_gemm_at(product, tile->row + r, tile->col + i));
        fp4_store_row(type, bits, tile->cols, c, (tile->row + r) * product->b[0].rows + tile->col);
    }
}

typedef struct gemm_job {
    const fp4_product *product;
    void *c;
} gemm_job;

static void multiply_tile(void *context, const fp4_cpu_tiling *tiling, int64_t index,
                          void *scratch) {
    const gemm_job *job = context;
    fp4_gemm_tile(fp4_simd_best(), tiling, job->product, index, scratch, job->c);
}

fp4_status fp4_gemm(const fp4_product *product, void *c, int threads, fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(fp4_product_validate(product, error));
    gemm_job job = {product, c};
    return fp4_for_each_tile(product, 1, threads, multiply_tile, &job, error);
}
