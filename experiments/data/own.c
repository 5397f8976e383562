#include "experiments/data/own.h"

#include <string.h>

#include "experiments/data/generate.h"

enum { LEAST_E8M0 = 77, MOST_E8M0 = 177, NAN_E8M0 = 255, E4M3_SIGN = 0x80 };

static const fp4_matrix *matrix_of(const fp4_own_data *own, int operand) {
    const fp4_product *product = &own->loaded.product;
    return operand == FP4_OPERAND_A ? &product->a : &product->b[operand - FP4_OPERAND_B];
}

fp4_status fp4_own_data_load(fp4_own_data *own, const fp4_operand_files *files, fp4_error *error) {
    const fp4_product *product = &own->loaded.product;
    fp4_operand_files all = *files;
    own->has_a = files->operands[FP4_OPERAND_A].name != NULL;
    if (!own->has_a) /* B has the right K and format */
        all.operands[FP4_OPERAND_A] = all.operands[FP4_OPERAND_B];
    FP4_TRY(fp4_product_load(&own->pool, &all, &own->loaded, error));

    int is_mx = product->a.format == FP4_MXFP4;
    if (is_mx && product->gated)
        return fp4_fail(error, FP4_INVALID,
                        "%s: only NVFP4 kernels take a second B, and it is MXFP4",
                        all.operands[FP4_OPERAND_B2].name);
    for (int i = FP4_OPERAND_A; is_mx && i <= FP4_OPERAND_B; i++)
        if (matrix_of(own, i)->tensor_scale.scaling != FP4_UNSCALED)
            return fp4_fail(error, FP4_INVALID, "%s: MXFP4 kernels take no tensor scale",
                            all.operands[i].name);
    own->problem = is_mx ? FP4_MXFP4_MM : product->gated ? FP4_NVFP4_DUAL : FP4_NVFP4_GEMM;
    own->shape =
        (fp4_shape){own->has_a ? product->a.rows : 1, product->b[0].rows, product->a.cols, 1};
    fp4_task task = {.problem = own->problem, .shape = own->shape, .out_type = FP4_BF16};
    int culprit = own->shape.m > FP4_MAX_DIMENSION ? FP4_OPERAND_A : FP4_OPERAND_B;
    return fp4_about(all.operands[culprit].name, fp4_task_validate(&task, error), error);
}

static int is_zero_block(const uint8_t *codes) {
    uint8_t magnitudes = 0;
    for (int i = 0; i < fp4_block_size(FP4_MXFP4) / 2; i++)
        magnitudes |= codes[i] & 0x77;
    return magnitudes == 0;
}

int64_t fp4_own_data_strays(const fp4_own_data *own, int operand) {
    const fp4_matrix *matrix = matrix_of(own, operand);
    int block = fp4_block_size(matrix->format);
    int64_t strays = 0;
    for (int64_t i = 0; i < matrix->rows * matrix->cols / block; i++) {
        int byte = matrix->scales[i];
        if (matrix->format == FP4_NVFP4)
            strays += byte >= E4M3_SIGN;
        else if (byte == 0)
            strays += !is_zero_block(matrix->data + i * block / 2);
        else
            strays += byte != NAN_E8M0 && (byte < LEAST_E8M0 || byte > MOST_E8M0);
    }
    return strays;
}

static void copy_rotated(uint8_t *to, const uint8_t *from, int64_t rows, int64_t width, int by) {
    size_t head = (size_t)(by % rows * width), tail = (size_t)(rows * width) - head;
    memcpy(to, from + head, tail);
    memcpy(to + tail, from, head);
}

static void copy_operand(const fp4_own_data *own, int operand, int draw, fp4_inputs *inputs) {
    const fp4_matrix *from = matrix_of(own, operand);
    const fp4_input *to = &inputs->operands[operand];
    copy_rotated(to->data, from->data, from->rows, from->cols / 2, draw);
    copy_rotated(to->scales, from->scales, from->rows, from->cols / fp4_block_size(from->format),
                 draw);
    for (int64_t i = 0; operand == FP4_OPERAND_A && draw % 2 && i < from->rows * from->cols / 2;
         i++)
        to->data[i] ^= 0x88;
}

/* mxfp4-mm takes A in bf16 and quantizes it itself. That keeps the values of an MXFP4 A. */
static fp4_status copy_activations(const fp4_own_data *own, int draw, fp4_inputs *inputs,
                                   fp4_error *error) {
    const fp4_floats *floats = &own->loaded.floats[FP4_OPERAND_A];
    int64_t k = own->shape.k, count = own->shape.m * k;
    if (!floats->values) {
        fp4_matrix a = fp4_inputs_product(inputs, 0).a;
        FP4_TRY(fp4_dequantize(&a, FP4_BF16, inputs->a_bf16, 0, error));
    }
    for (int64_t i = 0; floats->values && i < count; i++) {
        float value = fp4_load(floats->type, floats->values, (i + draw * k) % count);
        inputs->a_bf16[i] = fp4_bf16_round(draw % 2 ? -value : value);
    }
    return fp4_inputs_quantize(inputs, FP4_OPERAND_A, FP4_MX_EVEN, FP4_BF16, inputs->a_bf16, NULL,
                               error);
}

static double multiplier(fp4_tensor_scale scale) {
    if (scale.scaling == FP4_UNSCALED)
        return 1;
    return scale.scaling == FP4_MULTIPLIES ? scale.value : 1.0 / scale.value;
}

fp4_status fp4_own_data_fill(const fp4_own_data *own, fp4_inputs *inputs, uint64_t seed, int draw,
                             fp4_error *error) {
    fp4_tensor_scale a_scale = matrix_of(own, FP4_OPERAND_A)->tensor_scale;
    for (int i = own->has_a ? FP4_OPERAND_A : FP4_OPERAND_B; i < inputs->count; i++)
        copy_operand(own, i, draw, inputs);
    if (!own->has_a) {
        a_scale.scaling = FP4_MULTIPLIES;
        FP4_TRY(fp4_generate_activations(inputs, seed, draw, &a_scale.value, error));
    } else if (inputs->a_bf16) {
        FP4_TRY(copy_activations(own, draw, inputs, error));
    }
    inputs->has_factors = inputs->format == FP4_NVFP4;
    for (int i = 0; i < FP4_COUNT(inputs->factors); i++)
        inputs->factors[i] =
            (float)(multiplier(a_scale) * multiplier(own->loaded.product.b[i].tensor_scale));
    return FP4_OK;
}
