#include "tests/diagnose/layer.h"

#include <math.h>

static fp4_floats normal_floats(fp4_random *random, int64_t rows, int64_t cols, double scale) {
    static fp4_bell bell;
    uint16_t *values = scratch_memory(rows * cols * 2);
    fp4_bell_init(&bell, 0, scale);
    fp4_bell_draw(&bell, random, values, rows * cols);
    return (fp4_floats){FP4_BF16, rows, cols, values};
}

fp4_linear normal_layer(fp4_format format, int64_t m, int64_t n, int64_t k, uint64_t seed) {
    fp4_random random = {seed};
    fp4_floats weights = normal_floats(&random, n, k, 0.05);
    fp4_linear linear = {.a = normal_floats(&random, m, k, 1)};
    draft room = blank_draft(format, n, k);
    FP4_REQUIRE_OK(fp4_quantize(format == FP4_MXFP4 ? FP4_MX_EVEN : FP4_NV_MODELOPT, &weights, NULL,
                                room.data, room.scales, &linear.b, 1, &error));
    return linear;
}

fp4_linear with_bias(fp4_linear linear) {
    linear.bias = normal_floats(&(fp4_random){7}, 1, linear.b.rows, 0.5);
    return linear;
}

uint8_t plain_code(const fp4_matrix *b, int64_t row, int64_t k) {
    int64_t at = row * b->cols + k;
    return b->data[at / 2] >> at % 2 * 4 & 15;
}

uint8_t plain_scale(const fp4_matrix *b, int64_t row, int64_t block) {
    return b->scales[row * b->cols / fp4_block_size(b->format) + block];
}

static void widen_row(const defects *how, const fp4_matrix *b, int64_t row, float factor,
                      float *values) {
    for (int64_t k = 0; k < b->cols; k++) {
        uint8_t code = (how->code ? how->code : plain_code)(b, row, k);
        uint8_t byte =
            (how->scale ? how->scale : plain_scale)(b, row, k / fp4_block_size(b->format));
        values[k] = (how->code_value ? how->code_value : fp4_e2m1_value)(code) *
                    (how->scale_value ? how->scale_value : fp4_scale_value)(b->format, byte);
        values[k] = how->weight ? how->weight(values[k], factor, k) : values[k];
    }
}

fp4_status run_defective(void *context, fp4_dense operands, void *c, fp4_error *error) {
    (void)error;
    const defects *how = context;
    fp4_dense_shape shape = fp4_dense_shape_of(operands);
    float *a = scratch_memory((shape.m + 1) * shape.k * 4), *b = a + shape.m * shape.k;
    for (int64_t row = 0; row < shape.m; row++)
        fp4_dense_values(operands, 0, row, 0, shape.k, a + row * shape.k);
    for (int64_t col = 0; col < shape.n; col++) {
        float factor = (float)fp4_dense_factor(operands, 0, col),
              bias = fp4_dense_bias(operands, col);
        widen_row(how, operands.linear ? &operands.linear->b : &operands.product->b[0], col, factor,
                  b);
        factor = how->weight ? 1 : factor;
        for (int64_t row = 0; row < shape.m; row++) {
            float sum = 0;
            for (int64_t k = 0; k < shape.k; k++)
                sum += a[row * shape.k + k] * b[k];
            fp4_store(shape.out_type, c, row * shape.n + col,
                      how->epilogue ? how->epilogue(sum, factor, bias, row, col)
                                    : sum * factor + bias);
        }
    }
    return FP4_OK;
}

void *defective_output(const fp4_linear *linear, defects how) {
    void *c = scratch_memory(linear->a.rows * linear->b.rows * fp4_dtype_size(linear->out_type));
    FP4_REQUIRE_OK(run_defective(&how, (fp4_dense){.linear = linear}, c, &error));
    return c;
}

uint8_t other_nibble(const fp4_matrix *b, int64_t row, int64_t k) {
    return plain_code(b, row, k ^ 1);
}

uint8_t code_as_in_aiter(const fp4_matrix *b, int64_t row, int64_t k) {
    int64_t byte = row / 16 * 8 * b->cols + k / 32 * 256 + row % 16 * 16 + k / 2 % 16;
    return plain_code(b, 0, 2 * byte + k % 2);
}

uint8_t scale_as_in_8x4(const fp4_matrix *b, int64_t row, int64_t block) {
    int64_t blocks = b->cols / fp4_block_size(b->format);
    return b->scales[row / 8 * 8 * blocks + block / 4 * 32 + row % 8 * 4 + block % 4];
}

float code_as_int4(uint8_t code) {
    return (float)(code < 8 ? code : code - 16);
}

float scale_halved(fp4_format format, uint8_t byte) {
    return fp4_scale_value(format, byte) / 2;
}

void expect_diagnosis(const fp4_diagnosis *found, const char *cause, const char *words) {
    cr_expect(strcmp(fp4_cause_name(found->cause), cause) == 0 && strstr(found->finding, words),
              "wanted %s, '%s'; got %s: %s %s", cause, words, fp4_cause_name(found->cause),
              found->finding, found->evidence);
}

draft quantize_with(fp4_format format, const fp4_floats *x, float tensor_scale,
                    scale_picker scale) {
    draft made = blank_draft(format, x->rows, x->cols);
    int size = fp4_block_size(format);
    for (int64_t first = 0; first < x->rows * x->cols; first += size) {
        float largest = 0, divisor = 0;
        for (int64_t i = first; i < first + size; i++)
            largest = fmaxf(largest, fabsf(fp4_load(x->type, x->values, i)));
        made.scales[first / size] = scale(largest, tensor_scale, &divisor);
        for (int64_t i = first; i < first + size; i++)
            set_code(&made, 0, i, fp4_e2m1_round(fp4_load(x->type, x->values, i) / divisor));
    }
    return made;
}

void expect_of_output(const fp4_linear *linear, const void *got, const char *cause,
                      const char *words) {
    fp4_diagnosis found;
    FP4_REQUIRE_OK(fp4_diagnose_linear(linear, got, 1, &found, &error));
    expect_diagnosis(&found, cause, words);
}

void expect_of_kernel(fp4_linear linear, defects how, const char *cause, const char *words) {
    expect_of_output(&linear, defective_output(&linear, how), cause, words);
}

void expect_of_quantizer(const fp4_floats *x, fp4_recipe recipe, float tensor_scale, fp4_matrix got,
                         const char *cause, const char *words) {
    draft right = blank_draft(got.format, x->rows, x->cols);
    fp4_diagnosis found;
    FP4_REQUIRE_OK(fp4_quantize(recipe, x, fp4_recipe_scaling(recipe) ? &tensor_scale : NULL,
                                right.data, right.scales, &right.matrix, 1, &error));
    got.tensor_scale = right.matrix.tensor_scale;
    FP4_REQUIRE_OK(fp4_diagnose_quantizer(x, recipe, &right.matrix, &got, &found, &error));
    expect_diagnosis(&found, cause, words);
}
