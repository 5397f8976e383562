#include "experiments/problems/parts/files.h"

#include <inttypes.h>
#include <string.h>

enum { LEAST_E8M0 = 77, MOST_E8M0 = 177, NAN_E8M0 = 255, E4M3_SIGN = 0x80 };

static int is_zero_block(const uint8_t *codes) {
    uint8_t magnitudes = 0;
    for (int i = 0; i < fp4_block_size(FP4_MXFP4) / 2; i++)
        magnitudes |= codes[i] & 0x77;
    return magnitudes == 0;
}

static int64_t count_strays(const fp4_matrix *matrix) {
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

void fp4_warn_of_scales(const char *name, const fp4_matrix *matrix, fp4_line *warning) {
    int64_t strays = count_strays(matrix);
    if (strays > 0)
        *warning = fp4_linef(
            "%.200s: %" PRId64 " of its block scales %s outside the range that every "
            "kernel takes (%s), so a FAIL may be no fault of the kernel",
            name, strays, strays == 1 ? "is" : "are",
            matrix->format == FP4_MXFP4 ? "E8M0 bytes 77 to 177, 255, and 0 on a zero block"
                                        : "E4M3 bytes without a sign");
}

static void copy_rotated(void *to, const void *from, int64_t rows, int64_t row_bytes, int64_t by) {
    size_t head = (size_t)(by % rows * row_bytes), tail = (size_t)(rows * row_bytes) - head;
    memcpy(to, (const char *)from + head, tail);
    memcpy((char *)to + tail, from, head);
}

void fp4_copy_weights(const fp4_matrix *from, fp4_drawn_operand to, int64_t by) {
    copy_rotated(to.data, from->data, to.rows, to.cols / 2, by);
    copy_rotated(to.scales, from->scales, to.rows, to.cols / fp4_block_size(to.format), by);
}

void fp4_copy_activations(uint16_t *to, const fp4_floats *from, fp4_draw draw) {
    int64_t count = from->rows * from->cols;
    for (int64_t i = 0; i < count; i++) {
        float value = fp4_load(from->type, from->values, (i + draw.number * from->cols) % count);
        to[i] = fp4_bf16_round(draw.number % 2 ? -value : value);
    }
}

static const fp4_matrix *matrix_of(const fp4_own_data *own, int operand) {
    const fp4_product *product = &((const fp4_loaded_product *)own->operands)->product;
    return operand == FP4_OPERAND_A ? &product->a : &product->b[operand - FP4_OPERAND_B];
}

fp4_status fp4_product_files_load(fp4_own_data *own, const fp4_own_files *files, fp4_error *error) {
    const fp4_problem_info *info = fp4_problem_describe(own->problem);
    fp4_operand_files all = files->product;
    const char *b2 = all.operands[FP4_OPERAND_B2].name;
    if (info->products != (b2 ? 2 : 1) || files->bias || files->keeps_a)
        return FP4_UNSUPPORTED;
    if (!own->has_a) /* B has the right K and format */
        all.operands[FP4_OPERAND_A] = all.operands[FP4_OPERAND_B];
    fp4_loaded_product *loaded = own->operands =
        fp4_pool_alloc(&own->pool, 1, sizeof *loaded, error);
    if (!loaded)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_product_load(&own->pool, &all, loaded, error));

    const fp4_product *product = &loaded->product;
    if (product->a.format != info->format && b2)
        return fp4_fail(error, FP4_INVALID,
                        "%s: only NVFP4 kernels take a second B, and it is MXFP4", b2);
    if (product->a.format != info->format)
        return FP4_UNSUPPORTED;
    own->shape =
        (fp4_shape){own->has_a ? product->a.rows : 1, product->b[0].rows, product->a.cols, 1};
    for (int i = own->has_a ? FP4_OPERAND_A : FP4_OPERAND_B; i <= info->products; i++)
        fp4_warn_of_scales(all.operands[i].name, matrix_of(own, i), &own->warnings[i]);
    return FP4_OK;
}

fp4_status fp4_product_files_fill(fp4_inputs *inputs, const fp4_own_data *own, fp4_draw draw,
                                  fp4_tensor_scale *a_scale, fp4_error *error) {
    fp4_drawn_operand a = fp4_inputs_operand(inputs, FP4_OPERAND_A);
    for (int i = FP4_OPERAND_B; i < fp4_inputs_operand_count(inputs); i++)
        fp4_copy_weights(matrix_of(own, i), fp4_inputs_operand(inputs, i), draw.number);
    if (own->has_a) {
        fp4_copy_weights(matrix_of(own, FP4_OPERAND_A), a, draw.number);
        for (int64_t i = 0; draw.number % 2 && i < a.rows * a.cols / 2; i++)
            a.data[i] ^= 0x88; /* both signs */
        *a_scale = matrix_of(own, FP4_OPERAND_A)->tensor_scale;
        return FP4_OK;
    }
    FP4_TRY(fp4_draw_operand(&a, &(fp4_distribution)FP4_LAYER_ACTIVATIONS,
                             fp4_draw_stream(draw, FP4_OPERAND_A), error));
    *a_scale = (fp4_tensor_scale){FP4_MULTIPLIES, a.tensor_scale};
    return FP4_OK;
}
