/* Working with a loaded tensor. load.c finds it, and assemble.c puts a Q together. */
#include "experiments/tensors/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

fp4_status fp4_tensor_quantize(fp4_pool *pool, fp4_tensor *tensor, fp4_recipe recipe,
                               const float *calibrated, int threads, fp4_error *error) {
    const fp4_floats *floats = &tensor->floats;
    int block = fp4_block_size(fp4_recipe_format(recipe));
    if (tensor->quantized)
        return fp4_fail(error, FP4_INVALID, "%s: it is already quantized", tensor->name);
    if (floats->cols % block != 0)
        return fp4_fail(error, FP4_INVALID, "%s: K is %" PRId64 ", but %s needs a multiple of %d",
                        tensor->name, floats->cols, fp4_recipe_name(recipe), block);
    uint8_t *data = fp4_pool_alloc(pool, floats->rows, floats->cols / 2, error);
    uint8_t *scales = fp4_pool_alloc(pool, floats->rows, floats->cols / block, error);
    fp4_status status = FP4_NO_MEMORY;
    if (data && scales)
        status =
            fp4_quantize(recipe, floats, calibrated, data, scales, &tensor->matrix, threads, error);
    tensor->quantized = status == FP4_OK;
    return fp4_about(tensor->name, status, error);
}

/* How many neighbouring rows share a tensor scale. */
static int64_t band_rows(const fp4_tensor *tensor) {
    if (!tensor->stack_scales)
        return tensor->matrix.rows;
    return tensor->stored.shape[tensor->stored.rank - 2] / tensor->bands;
}

fp4_tensor_scale fp4_tensor_scale_at(const fp4_tensor *tensor, int64_t row) {
    fp4_tensor_scale scale = tensor->matrix.tensor_scale;
    if (tensor->stack_scales)
        scale.value = tensor->stack_scales[row / band_rows(tensor)];
    return scale;
}

fp4_matrix fp4_tensor_slice(const fp4_tensor *tensor, int64_t first, int64_t count) {
    fp4_matrix slice = tensor->matrix;
    int64_t run = band_rows(tensor) * slice.cols;
    slice.tensor_scale = fp4_tensor_scale_at(tensor, first / slice.cols);
    int64_t left = run - first % run;
    slice.rows = 1;
    slice.cols = count < left ? count : left;
    slice.data += first / 2;
    slice.scales += first / fp4_block_size(slice.format);
    return slice;
}

fp4_status fp4_tensor_dequantize(const fp4_tensor *tensor, int64_t first, int64_t count,
                                 fp4_dtype type, void *values, int threads, fp4_error *error) {
    for (int64_t done = 0; done < count;) {
        fp4_matrix slice = fp4_tensor_slice(tensor, first + done, count - done);
        void *to = (uint8_t *)values + done * fp4_dtype_size(type);
        done += slice.cols;
        /* A block a row, so that a slice of any length is a valid matrix that threads can share. */
        slice.rows = slice.cols / fp4_block_size(slice.format);
        slice.cols = fp4_block_size(slice.format);
        FP4_TRY(fp4_about(tensor->name, fp4_dequantize(&slice, type, to, threads, error), error));
    }
    return FP4_OK;
}

fp4_status fp4_load_options_format(fp4_load_options *options, const char *text, fp4_error *error) {
    options->format_given = 1;
    options->format = strcmp(text, fp4_format_name(FP4_MXFP4)) == 0 ? FP4_MXFP4 : FP4_NVFP4;
    if (strcmp(text, fp4_format_name(options->format)) != 0)
        return fp4_fail(error, FP4_INVALID, "unknown format '%s': the formats are %s and %s", text,
                        fp4_format_name(FP4_MXFP4), fp4_format_name(FP4_NVFP4));
    return FP4_OK;
}

static fp4_status add_layout(const char *name, int *layouts, fp4_error *error) {
    static const struct {
        const char *name;
        int bits;
    } words[] = {{"aiter", 1 << FP4_AITER_WEIGHT | 1 << FP4_AITER_SCALES},
                 {"plain", FP4_PLAIN_SCALES},
                 {"low-first", FP4_LOW_FIRST},
                 {"high-first", FP4_HIGH_FIRST}};
    for (int i = 0; i < FP4_COUNT(words); i++) {
        if (strcmp(name, words[i].name) == 0) {
            *layouts |= words[i].bits;
            return FP4_OK;
        }
    }
    fp4_layout layout;
    fp4_error unknown;
    if (fp4_layout_find(name, &layout, &unknown) != FP4_OK)
        return fp4_fail(error, FP4_INVALID, "%s; also aiter, plain, low-first and high-first",
                        unknown.text);
    *layouts |= 1 << layout;
    return FP4_OK;
}

fp4_status fp4_load_options_layouts(fp4_load_options *options, const char *text, fp4_error *error) {
    const char *at = text;
    do {
        char name[32];
        size_t length = strcspn(at, ",");
        (void)snprintf(name, sizeof name, "%.*s", (int)length, at);
        FP4_TRY(add_layout(name, &options->layouts, error));
        at += length;
    } while (*at++);
    int of_scales = options->layouts & FP4_SCALE_LAYOUTS;
    if (of_scales & (of_scales - 1))
        return fp4_fail(error, FP4_INVALID, "'%s' names two layouts of the scales", text);
    if ((options->layouts & FP4_NIBBLE_ORDERS) == FP4_NIBBLE_ORDERS)
        return fp4_fail(error, FP4_INVALID, "'%s' names two orders of the nibbles", text);
    return FP4_OK;
}
