#include "kernels/quantizer.h"

#include "kernels/problem.h"
#include "kernels/strided_scales.h"

static int is_dimension(int64_t size) {
    return size >= 1 && size <= FP4_MAX_DIMENSION;
}

static int is_aligned(const void *address, uintptr_t bytes) {
    return address && (uintptr_t)address % bytes == 0;
}

fp4_status fp4_quantizer_validate(const fp4_quantizer_args *args, fp4_error *error) {
    if ((unsigned)args->recipe >= FP4_RECIPE_COUNT)
        return fp4_fail(error, FP4_INVALID, "unknown recipe %d", (int)args->recipe);
    int block = fp4_block_size(fp4_recipe_format(args->recipe));
    if (!is_dimension(args->rows) || !is_dimension(args->cols) || args->cols % block != 0)
        return fp4_fail(error, FP4_INVALID,
                        "a quantizer takes 1 to 2^20 rows and columns, in whole blocks of %d",
                        block);
    if (!is_aligned(args->values, 16) || !is_aligned(args->data, 8) || !args->scales)
        return fp4_fail(error, FP4_INVALID,
                        "a quantizer needs values aligned to 16 bytes, codes aligned to 8, and "
                        "scales");
    int has_two_levels = fp4_recipe_scaling(args->recipe) != FP4_UNSCALED;
    if (has_two_levels ? !is_aligned(args->tensor_scale, sizeof(float)) : args->calibrated)
        return fp4_fail(error, FP4_INVALID, "%s %s tensor scale", fp4_recipe_name(args->recipe),
                        has_two_levels ? "needs an aligned place for its"
                                       : "has one level, so it takes no");
    const fp4_layout *layout = args->scale_layout;
    if (layout && *layout != FP4_AITER_SCALES && *layout != FP4_BLOCKED)
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "a quantizer writes scales plain, as aiter-scales or blocked");
    return FP4_OK;
}

fp4_status fp4_strided_scales_validate(const fp4_strided_scales *from, const uint8_t *to,
                                       int64_t *tiles, fp4_error *error) {
    fp4_extent extent = from->extent;
    if (!is_dimension(extent.rows) || !is_dimension(extent.cols) || !is_dimension(extent.batches))
        return fp4_fail(error, FP4_INVALID, "scales have 1 to 2^20 rows, columns and batches");
    if (!from->start || !is_aligned(to, 4))
        return fp4_fail(error, FP4_INVALID,
                        "blocking needs scales, and a place for them aligned to 4 bytes");
    int64_t bytes = 0;
    FP4_TRY(fp4_layout_bytes(FP4_BLOCKED, extent, &bytes, error));
    *tiles = bytes / 4 / FP4_TILE_WORDS;
    return *tiles <= INT32_MAX ? FP4_OK
                               : fp4_fail(error, FP4_INVALID, "the scales take 2^40 bytes or more");
}
