#include "reference/quantize.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

#include "reference/blocks.h"
#include "reference/float_mode.h"
#include "reference/recipes.h"
#include "reference/rounding.h"
#include "reference/simd.h"
#include "support/parallel.h"

enum { BLOCKS_PER_RANGE = 8192 };

/* Under this, the reciprocals in the two-level recipes overflow. */
#define LEAST_TENSOR_MAGNITUDE 0x1p-109F

typedef struct quantizer {
    fp4_quantizing job;
    const fp4_simd *simd;
    _Atomic uint32_t largest; /* as bits, among which NaN is above Inf */
} quantizer;

static void find_largest(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    quantizer *shared = context;
    uint32_t found = shared->simd->largest(&shared->job, first, end);
    uint32_t known = atomic_load(&shared->largest);
    while (found > known && !atomic_compare_exchange_weak(&shared->largest, &known, found)) {
    }
}

static void quantize_range(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const quantizer *shared = context;
    shared->simd->quantize(&shared->job, first, end);
}

static fp4_status derive_tensor_scale(quantizer *shared, int64_t blocks, int threads,
                                      fp4_error *error) {
    const fp4_rules *rules = shared->job.rules;
    fp4_parallel_for(blocks, BLOCKS_PER_RANGE, threads, find_largest, shared);
    float largest = fp4_bits_float(atomic_load(&shared->largest));
    if (!isfinite(largest))
        return fp4_fail(error, FP4_INVALID, "%s has no tensor scale for a tensor that holds %s",
                        rules->name, isnan(largest) ? "NaN" : "Inf");
    if (largest > 0 && largest < LEAST_TENSOR_MAGNITUDE)
        return fp4_fail(error, FP4_INVALID,
                        "%s has no tensor scale for a largest magnitude of %g, under 2^-109",
                        rules->name, (double)largest);
    shared->job.tensor_scale = largest > 0 ? rules->tensor_scale(largest) : 1;
    return FP4_OK;
}

/* A calibrated scale must be one that the recipe could have derived from some tensor. */
static fp4_status take_tensor_scale(fp4_quantizing *job, float calibrated, fp4_error *error) {
    const fp4_rules *rules = job->rules;
    if (!rules->tensor_scale)
        return fp4_fail(error, FP4_INVALID, "%s has one level, so it takes no tensor scale",
                        rules->name);
    float ends[2] = {rules->tensor_scale(LEAST_TENSOR_MAGNITUDE), rules->tensor_scale(FLT_MAX)};
    float least = fminf(ends[0], ends[1]), most = fmaxf(ends[0], ends[1]);
    if (!(calibrated >= least && calibrated <= most))
        return fp4_fail(error, FP4_INVALID, "the tensor scale is %g, but %s takes %g to %g",
                        (double)calibrated, rules->name, (double)least, (double)most);
    job->tensor_scale = calibrated;
    return FP4_OK;
}

fp4_status fp4_quantize(fp4_recipe recipe, const fp4_floats *input, const float *calibrated,
                        uint8_t *data, uint8_t *scales, fp4_matrix *result, int threads,
                        fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    const fp4_rules *rules = fp4_recipe_rules(recipe);
    if (!rules)
        return fp4_fail(error, FP4_INVALID, "unknown recipe %d", (int)recipe);
    if ((unsigned)input->type > FP4_F64)
        return fp4_fail(error, FP4_INVALID, "unknown input type %d", (int)input->type);
    fp4_matrix matrix = {rules->format, input->rows, input->cols, data, scales, {FP4_UNSCALED, 1}};
    FP4_TRY(fp4_matrix_validate(&matrix, error));
    int64_t blocks = matrix.rows * fp4_row_blocks(&matrix);
    if (blocks > 0 && !input->values)
        return fp4_fail(error, FP4_INVALID, "the values are missing");

    quantizer shared = {{rules, 1, input->type, input->values, NULL, NULL}, fp4_simd_best(), 0};
    shared.job.data = data;
    shared.job.scales = scales;
    if (calibrated)
        FP4_TRY(take_tensor_scale(&shared.job, *calibrated, error));
    else if (rules->tensor_scale)
        FP4_TRY(derive_tensor_scale(&shared, blocks, threads, error));
    fp4_parallel_for(blocks, BLOCKS_PER_RANGE, threads, quantize_range, &shared);
    matrix.tensor_scale = (fp4_tensor_scale){rules->scaling, shared.job.tensor_scale};
    *result = matrix;
    return FP4_OK;
}

typedef struct dequantizer {
    const fp4_matrix *matrix;
    fp4_dtype type;
    void *values;
    uint32_t bits[256][16]; /* by scale and code */
} dequantizer;

/* The product has at most 30 bits, so f64 holds it. The quotient is either on a midpoint of the
 * output type or over 2^-49 of itself away, so rounding it to f64 first does no harm. */
static double element_value(const fp4_matrix *matrix, uint8_t scale, uint8_t code) {
    double value = (double)fp4_e2m1_value(code) * fp4_scale_table(matrix->format)[scale];
    if (matrix->tensor_scale.scaling == FP4_MULTIPLIES)
        return value * matrix->tensor_scale.value;
    return matrix->tensor_scale.scaling == FP4_DIVIDES ? value / matrix->tensor_scale.value : value;
}

static void dequantize_range(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const dequantizer *job = context;
    const uint8_t *data = job->matrix->data, *scales = job->matrix->scales;
    fp4_dtype type = job->type;
    void *values = job->values;
    int64_t bytes = fp4_block_size(job->matrix->format) / 2;
    for (int64_t block = first; block < end; block++) {
        const uint32_t *bits = job->bits[scales[block]];
        for (int64_t i = block * bytes; i < (block + 1) * bytes; i++) {
            uint8_t pair = data[i];
            fp4_store_bits(type, values, 2 * i, bits[pair & 15]);
            fp4_store_bits(type, values, 2 * i + 1, bits[pair >> 4]);
        }
    }
}

fp4_status fp4_dequantize(const fp4_matrix *matrix, fp4_dtype type, void *values, int threads,
                          fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(fp4_matrix_validate(matrix, error));
    if ((unsigned)type > FP4_F32)
        return fp4_fail(error, FP4_INVALID, "the output is bf16, f16 or f32, not %s",
                        fp4_dtype_name(type));
    dequantizer job = {.matrix = matrix, .type = type, .values = values};
    for (int scale = 0; scale < 256; scale++)
        for (uint8_t code = 0; code < 16; code++)
            job.bits[scale][code] =
                fp4_encode(fp4_dtype_encoding(type), element_value(matrix, (uint8_t)scale, code));
    fp4_parallel_for(matrix->rows * fp4_row_blocks(matrix), BLOCKS_PER_RANGE, threads,
                     dequantize_range, &job);
    return FP4_OK;
}
