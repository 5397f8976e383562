/* A device's quantizer: bf16 to codes and scales, with the bits of fp4_quantize. */
#ifndef FP4_KERNELS_QUANTIZER_H
#define FP4_KERNELS_QUANTIZER_H

#include "fp4lab/reference/layouts.h"
#include "fp4lab/reference/quantize.h"

FP4_BEGIN_C

/* The buffers are device memory. */
typedef struct fp4_quantizer_args {
    fp4_recipe recipe;
    int64_t rows, cols;     /* each at most FP4_MAX_DIMENSION; cols is a multiple of the block */
    const uint16_t *values; /* aligned to 16 bytes */
    uint8_t *data;          /* aligned to 8 bytes */
    uint8_t *scales;
    const fp4_layout *scale_layout; /* aiter-scales or blocked, padded with 0; NULL for plain */

    /* For a recipe with two levels, in its direction. Unless `calibrated`, it is written, by a pass
     * of its own over the values: NaN where fp4_quantize would refuse the tensor. Then, and under
     * a calibrated scale that it would refuse, all block scales are NaN. */
    float *tensor_scale;
    int calibrated;

    int overlap; /* as in fp4_launch */
    void *stream;
} fp4_quantizer_args;

/* Block scales in the gpumode-6d index order, as a strided view of device memory. */
typedef struct fp4_strided_scales {
    fp4_extent extent; /* of the plain scales */
    const uint8_t *start;
    int64_t strides[6]; /* in bytes */
} fp4_strided_scales;

/* What every device asks of its arguments. `tiles` counts those of the blocked layout. */
fp4_status fp4_quantizer_validate(const fp4_quantizer_args *args, fp4_error *error);
fp4_status fp4_strided_scales_validate(const fp4_strided_scales *from, const uint8_t *to,
                                       int64_t *tiles, fp4_error *error);

FP4_END_C
#endif
