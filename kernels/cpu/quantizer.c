#include "kernels/cpu/quantizer.h"

#include <stdlib.h>

#include "kernels/strided_scales.h"

enum { E4M3_NAN = 0x7F };

fp4_status fp4_cpu_quantize(fp4_device *device, const fp4_quantizer_args *args, fp4_error *error) {
    FP4_TRY(fp4_quantizer_validate(args, error));
    fp4_extent extent = {args->rows, args->cols / fp4_block_size(fp4_recipe_format(args->recipe)),
                         1};
    size_t count = (size_t)(extent.rows * extent.cols);
    uint8_t *plain = args->scale_layout ? malloc(count) : args->scales;
    if (!plain)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the plain scales");

    /* The arguments are valid, so only a tensor scale can be refused. */
    fp4_matrix result = {.tensor_scale.value = NAN};
    if (fp4_quantize(args->recipe, &(fp4_floats){FP4_BF16, args->rows, args->cols, args->values},
                     args->calibrated ? args->tensor_scale : NULL, args->data, plain, &result,
                     device->units, NULL) != FP4_OK)
        memset(plain, E4M3_NAN, count);
    if (fp4_recipe_scaling(args->recipe) != FP4_UNSCALED && !args->calibrated)
        *args->tensor_scale = result.tensor_scale.value;
    if (!args->scale_layout)
        return FP4_OK;
    fp4_status status = fp4_layout_to(*args->scale_layout, extent, plain, 0, args->scales, error);
    free(plain);
    return status;
}

fp4_status fp4_cpu_block_scales(fp4_device *device, const fp4_strided_scales *from, uint8_t *to,
                                void *stream, fp4_error *error) {
    (void)device, (void)stream;
    int64_t tiles = 0;
    FP4_TRY(fp4_strided_scales_validate(from, to, &tiles, error));
    for (int64_t i = 0; i < tiles * FP4_TILE_WORDS; i++) {
        uint32_t word = fp4_blocked_word(from, (uint32_t)(i / FP4_TILE_WORDS), i % FP4_TILE_WORDS);
        memcpy(to + 4 * i, &word, sizeof word);
    }
    return FP4_OK;
}
