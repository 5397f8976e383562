/* A weight-only layer, and a plain f32 kernel for it that the tests break on purpose. */
#ifndef FP4_TESTS_DIAGNOSE_LAYER_H
#define FP4_TESTS_DIAGNOSE_LAYER_H

#include "tests/reference/support.h"

/* Normal activations in bf16, and weights from a recipe. An NVFP4 layer has a tensor scale. */
fp4_linear normal_layer(fp4_format format, int64_t m, int64_t n, int64_t k, uint64_t seed);
fp4_linear with_bias(fp4_linear linear);

/* Each member that is not NULL replaces one step of a correct kernel. */
typedef struct defects {
    uint8_t (*code)(const fp4_matrix *b, int64_t row, int64_t k);
    uint8_t (*scale)(const fp4_matrix *b, int64_t row, int64_t block);
    float (*code_value)(uint8_t code);
    float (*scale_value)(fp4_format format, uint8_t byte);
    float (*weight)(float value, float factor, int64_t k); /* the sum then gets no factor */
    float (*epilogue)(float sum, float factor, float bias, int64_t row, int64_t col);
} defects;

uint8_t plain_code(const fp4_matrix *b, int64_t row, int64_t k);
uint8_t plain_scale(const fp4_matrix *b, int64_t row, int64_t block);

/* An fp4_dense_kernel, whose context is its defects. */
fp4_status run_defective(void *context, fp4_dense operands, void *c, fp4_error *error);
void *defective_output(const fp4_linear *linear, defects how);

/* Some defects that several tests use. */
uint8_t other_nibble(const fp4_matrix *b, int64_t row, int64_t k);
uint8_t code_as_in_aiter(const fp4_matrix *b, int64_t row, int64_t k);
uint8_t scale_as_in_8x4(const fp4_matrix *b, int64_t row, int64_t block);
float code_as_int4(uint8_t code);
float scale_halved(fp4_format format, uint8_t byte);

/* A quantizer in plain f32. `scale` picks a block's byte, and sets what divides its elements. */
typedef uint8_t (*scale_picker)(float largest, float tensor_scale, float *divisor);
draft quantize_with(fp4_format format, const fp4_floats *x, float tensor_scale, scale_picker scale);

void expect_of_output(const fp4_linear *linear, const void *got, const char *cause,
                      const char *words);
void expect_of_kernel(fp4_linear linear, defects how, const char *cause, const char *words);
void expect_of_quantizer(const fp4_floats *x, fp4_recipe recipe, float tensor_scale, fp4_matrix got,
                         const char *cause, const char *words);
void expect_diagnosis(const fp4_diagnosis *found, const char *cause, const char *words);

#endif
