/* From the arrays in a file to a plain, packed matrix. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "experiments/tensors/gguf.h"
#include "experiments/tensors/stored.h"
#include "reference/layouts.h"

#define PLAIN FP4_LAYOUT_COUNT

/* One way to read the codes. */
typedef struct reading {
    fp4_format format;
    int per_byte;
} reading;

typedef struct assembly {
    fp4_pool *pool;
    fp4_array codes; /* with F4 counted in bytes */
    fp4_array scales;
    fp4_layout scale_layout;
    int formats, may_be_unpacked;
    int64_t matrices, rows; /* of a stack, and of each of its matrices */
} assembly;

static fp4_layout scale_layout(int layouts) {
    for (int i = 0; i < FP4_LAYOUT_COUNT; i++)
        if (i != FP4_AITER_WEIGHT && layouts & 1 << i)
            return (fp4_layout)i;
    return PLAIN;
}

/* [rows, cols, batches] becomes [batches, rows, cols]. */
static const uint8_t *batches_first(fp4_pool *pool, const uint8_t *bytes, fp4_extent extent,
                                    fp4_error *error) {
    if (extent.batches == 1)
        return bytes;
    int64_t each = extent.rows * extent.cols;
    uint8_t *moved = fp4_pool_alloc(pool, extent.batches, each, error);
    for (int64_t i = 0; moved && i < each; i++)
        for (int64_t batch = 0; batch < extent.batches; batch++)
            moved[batch * each + i] = bytes[i * extent.batches + batch];
    return moved;
}

static fp4_status unshuffle(const assembly *parts, fp4_layout layout, int64_t cols,
                            const uint8_t **bytes, fp4_error *error) {
    fp4_extent extent = {parts->rows, cols, parts->matrices};
    uint8_t *plain = fp4_pool_alloc(parts->pool, extent.batches * extent.rows, cols, error);
    if (!plain)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_layout_from(layout, extent, *bytes, plain, error));
    *bytes = batches_first(parts->pool, plain, extent, error);
    return *bytes ? FP4_OK : FP4_NO_MEMORY;
}

static fp4_status split_gguf(assembly *parts, fp4_error *error) {
    fp4_array *codes = &parts->codes;
    int block = fp4_block_size(codes->element == FP4_ELEMENT_GGUF_MXFP4 ? FP4_MXFP4 : FP4_NVFP4);
    uint8_t *data = fp4_pool_alloc(parts->pool, fp4_array_count(codes) / 2, 1, error);
    uint8_t *scales = fp4_pool_alloc(parts->pool, fp4_array_count(codes) / block, 1, error);
    if (!data || !scales)
        return FP4_NO_MEMORY;
    fp4_gguf_split(codes, data, scales);
    parts->scales = *codes;
    parts->scales.shape[codes->rank - 1] /= block;
    parts->scales.values = scales;
    codes->shape[codes->rank - 1] /= 2;
    codes->values = data;
    return FP4_OK;
}

/* Leaves the codes as bytes of shape [..., rows, cols]. */
static fp4_status take_codes(assembly *parts, fp4_error *error) {
    fp4_array *codes = &parts->codes;
    if (codes->rank == 0 || fp4_array_count(codes) == 0)
        return fp4_fail(error, FP4_INVALID, "its codes have the shape %s, which holds no block",
                        fp4_array_shape_text(codes).text);
    if (codes->element == FP4_ELEMENT_GGUF_MXFP4 || codes->element == FP4_ELEMENT_GGUF_NVFP4)
        FP4_TRY(split_gguf(parts, error));
    if (codes->element == FP4_ELEMENT_F4) {
        if (fp4_array_cols(codes) % 2 != 0)
            return fp4_fail(error, FP4_INVALID, "its rows hold an odd number of codes");
        codes->shape[codes->rank - 1] /= 2;
    }
    if (parts->scale_layout == FP4_GPUMODE_6D && codes->rank == 3) {
        /* The contest's codes are [rows, K/2, L]. */
        fp4_extent extent = {codes->shape[0], codes->shape[1], codes->shape[2]};
        int64_t shape[] = {extent.batches, extent.rows, extent.cols};
        memcpy(codes->shape, shape, sizeof shape);
        codes->values = batches_first(parts->pool, codes->values, extent, error);
        if (!codes->values)
            return FP4_NO_MEMORY;
    }
    parts->rows = codes->rank >= 2 ? codes->shape[codes->rank - 2] : 1;
    parts->matrices = fp4_array_rows(codes) / parts->rows;
    return FP4_OK;
}

static int fits(const assembly *parts, reading way) {
    int64_t k = fp4_array_cols(&parts->codes) * way.per_byte;
    int block = fp4_block_size(way.format);
    if (!(parts->formats & 1 << way.format) || k % block != 0)
        return 0;
    if (parts->scale_layout == PLAIN)
        return fp4_array_rows(&parts->scales) == fp4_array_rows(&parts->codes) &&
               fp4_array_cols(&parts->scales) == k / block;
    int64_t bytes = 0;
    fp4_extent extent = {parts->rows, k / block, parts->matrices};
    return fp4_layout_bytes(parts->scale_layout, extent, &bytes, NULL) == FP4_OK &&
           bytes == fp4_array_count(&parts->scales);
}

/* Padding can make shuffled scales fit both formats, so each layout's usual one comes first. */
static fp4_status choose_reading(const assembly *parts, reading *chosen, fp4_error *error) {
    fp4_format usual = parts->scale_layout == FP4_AITER_SCALES ? FP4_MXFP4 : FP4_NVFP4;
    fp4_format other = usual == FP4_MXFP4 ? FP4_NVFP4 : FP4_MXFP4;
    int first = parts->codes.element == FP4_ELEMENT_V1 ? 1 : 2;
    const reading ways[] = {{usual, first}, {other, first}, {usual, 3 - first}, {other, 3 - first}};
    for (int i = 0; i < FP4_COUNT(ways); i++) {
        *chosen = ways[i];
        if ((parts->may_be_unpacked || chosen->per_byte == 2) && fits(parts, *chosen))
            return FP4_OK;
    }
    int either = parts->formats == (1 << usual | 1 << other);
    return fp4_fail(error, FP4_INVALID, "codes %s and %s scales %s do not make an %s tensor",
                    fp4_array_shape_text(&parts->codes).text,
                    parts->scale_layout == PLAIN ? "plain" : fp4_layout_name(parts->scale_layout),
                    fp4_array_shape_text(&parts->scales).text,
                    either ? "mxfp4 or nvfp4"
                           : fp4_format_name(parts->formats & 1 << usual ? usual : other));
}

static int fits_with(assembly parts, fp4_layout layout) {
    reading way;
    parts.scale_layout = layout;
    return choose_reading(&parts, &way, NULL) == FP4_OK;
}

/* The user's word on the nibbles, or on the scales, replaces the convention's. */
static int merge_layouts(int usual, int given) {
    int replaced = (given & FP4_NIBBLE_ORDERS ? FP4_NIBBLE_ORDERS : 0) |
                   (given & FP4_SCALE_LAYOUTS ? FP4_SCALE_LAYOUTS : 0);
    return (usual & ~replaced) | given;
}

/* Where the convention allows two ways, only the shapes may decide. */
static fp4_status settle_layouts(assembly *parts, int *layouts, fp4_error *error) {
    enum { BLOCKED = 1 << FP4_BLOCKED };
    if ((*layouts & FP4_NIBBLE_ORDERS) == FP4_NIBBLE_ORDERS)
        return fp4_fail(error, FP4_INVALID,
                        "its marks leave the order of its nibbles open; give the layout low-first "
                        "(ModelOpt's) or high-first (ComfyUI's)");
    if ((*layouts & FP4_SCALE_LAYOUTS) != (FP4_PLAIN_SCALES | BLOCKED))
        return FP4_OK;
    int blocked = fits_with(*parts, FP4_BLOCKED);
    if (blocked && fits_with(*parts, PLAIN))
        return fp4_fail(error, FP4_INVALID,
                        "the file does not say whether its scales are swizzled; give the layout "
                        "plain or blocked");
    *layouts &= ~(blocked ? FP4_PLAIN_SCALES : BLOCKED);
    parts->scale_layout = scale_layout(*layouts);
    return FP4_OK;
}

static fp4_status swap_nibbles(fp4_pool *pool, fp4_array *codes, fp4_error *error) {
    int64_t count = fp4_array_count(codes);
    const uint8_t *stored = codes->values;
    uint8_t *swapped = fp4_pool_alloc(pool, count, 1, error);
    for (int64_t i = 0; swapped && i < count; i++)
        swapped[i] = (uint8_t)(stored[i] << 4 | stored[i] >> 4);
    codes->values = swapped;
    return swapped ? FP4_OK : FP4_NO_MEMORY;
}

static fp4_status pack(fp4_pool *pool, fp4_matrix *matrix, fp4_error *error) {
    int64_t bytes = matrix->rows * matrix->cols / 2;
    uint8_t *packed = fp4_pool_alloc(pool, bytes, 1, error);
    if (!packed)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < bytes; i++) {
        const uint8_t *pair = matrix->data + 2 * i;
        if ((pair[0] | pair[1]) > 0x0F)
            return fp4_fail(error, FP4_INVALID,
                            "its shapes mean one %s code a byte, but row %" PRId64
                            " holds a byte over 15",
                            fp4_format_name(matrix->format), 2 * i / matrix->cols);
        packed[i] = (uint8_t)(pair[0] | pair[1] << 4);
    }
    matrix->data = packed;
    return FP4_OK;
}

static fp4_status take_tensor_scales(const assembly *parts, const fp4_stored *stored,
                                     fp4_tensor *tensor, fp4_error *error) {
    const fp4_array *array = &stored->tensor_scale;
    int64_t count = fp4_array_count(array);
    /* Such as [E, 2] beside codes [E, N, K/2]. */
    int has_bands = parts->codes.rank > 2 && array->rank == parts->codes.rank - 1 && count > 0 &&
                    fp4_array_rows(array) == parts->matrices &&
                    parts->rows % fp4_array_cols(array) == 0;
    if (array->element > FP4_ELEMENT_F64 || (count != 1 && count != parts->matrices && !has_bands))
        return fp4_fail(error, FP4_INVALID, "its tensor scale is %s of %s, not one float%s",
                        fp4_array_shape_text(array).text, array->type_name,
                        parts->matrices > 1 ? " or one for each matrix" : "");
    float *values = fp4_pool_alloc(parts->pool, count, sizeof *values, error);
    if (!values)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < count; i++) {
        values[i] = fp4_load((fp4_dtype)array->element, array->values, i);
        if (!isfinite(values[i]) || (stored->scaling == FP4_DIVIDES && values[i] == 0))
            return fp4_fail(error, FP4_INVALID, "its tensor %s is %g",
                            stored->scaling == FP4_DIVIDES ? "divisor" : "scale", values[i]);
    }
    tensor->matrix.tensor_scale = (fp4_tensor_scale){stored->scaling, values[0]};
    tensor->stack_scales = count > 1 ? values : NULL;
    tensor->bands = has_bands ? fp4_array_cols(array) : 1;
    return FP4_OK;
}

static fp4_status make_plain(const assembly *parts, reading way, int layouts, fp4_matrix *matrix,
                             fp4_error *error) {
    *matrix = (fp4_matrix){.format = way.format,
                           .rows = fp4_array_rows(&parts->codes),
                           .cols = fp4_array_cols(&parts->codes) * way.per_byte,
                           .data = parts->codes.values,
                           .scales = parts->scales.values};
    if (way.per_byte == 1)
        FP4_TRY(pack(parts->pool, matrix, error));
    if (layouts & 1 << FP4_AITER_WEIGHT)
        FP4_TRY(unshuffle(parts, FP4_AITER_WEIGHT, matrix->cols / 2, &matrix->data, error));
    if (parts->scale_layout == PLAIN)
        return FP4_OK;
    return unshuffle(parts, parts->scale_layout, matrix->cols / fp4_block_size(way.format),
                     &matrix->scales, error);
}

fp4_status fp4_stored_assemble(fp4_pool *pool, const fp4_stored *stored,
                               const fp4_load_options *options, fp4_tensor *tensor,
                               fp4_error *error) {
    int layouts = merge_layouts(stored->layouts, options->layouts);
    assembly parts = {pool,
                      stored->codes,
                      stored->scales,
                      scale_layout(layouts),
                      .may_be_unpacked = stored->may_be_unpacked,
                      .formats = options->format_given ? 1 << options->format : stored->formats};
    /* A checkpoint's U8 scales may be E4M3 bytes, but its other types leave no doubt. */
    if (!(parts.formats & stored->formats) && stored->scales.element != FP4_ELEMENT_U8)
        return fp4_fail(error, FP4_INVALID, "its types say that it is not %s",
                        fp4_format_name(options->format));
    reading way;
    FP4_TRY(take_codes(&parts, error));
    FP4_TRY(settle_layouts(&parts, &layouts, error));
    FP4_TRY(choose_reading(&parts, &way, error));
    if (layouts & FP4_HIGH_FIRST && way.per_byte == 2)
        FP4_TRY(swap_nibbles(pool, &parts.codes, error));
    *tensor = (fp4_tensor){.quantized = 1,
                           .stored = parts.codes,
                           .convention = stored->convention,
                           .layouts = layouts,
                           .bands = 1};
    FP4_TRY(make_plain(&parts, way, layouts, &tensor->matrix, error));
    tensor->stored.shape[parts.codes.rank - 1] = tensor->matrix.cols;
    tensor->stored.values = NULL;
    if (stored->scaling == FP4_UNSCALED)
        return FP4_OK;
    return take_tensor_scales(&parts, stored, tensor, error);
}
