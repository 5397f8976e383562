/* The MXFP4 quantizer on the GPU: bf16 to codes and scales in one launch, with the bits of
 * fp4_quantize. */
#ifndef FP4_KERNELS_HOPPER_QUANTIZER_H
#define FP4_KERNELS_HOPPER_QUANTIZER_H

#include "kernels/runtime.h"
#include "reference/layouts.h"
#include "reference/quantize.h"

FP4_BEGIN_C

typedef struct fp4_quantizer_args {
    fp4_recipe recipe;      /* mx-floor, mx-even, mx-ceil or mx-rceil */
    int64_t rows, cols;     /* each at most FP4_MAX_DIMENSION; cols is a multiple of 32 */
    const uint16_t *values; /* aligned to 16 bytes */
    uint8_t *data;          /* aligned to 4 bytes */
    uint8_t *scales;
    const fp4_layout *scale_layout; /* aiter-scales or blocked, padded with 0; NULL for plain */
    int overlap;                    /* as in fp4_launch */
    void *stream;
} fp4_quantizer_args;

fp4_status fp4_hopper_quantize(fp4_device *device, const fp4_quantizer_args *args,
                               fp4_error *error);

FP4_END_C
#endif
