/* The shuffled layouts in which kernels read codes and scales. */
#ifndef FP4_REFERENCE_LAYOUTS_H
#define FP4_REFERENCE_LAYOUTS_H

#include <stdint.h>

#include "support/status.h"

FP4_BEGIN_C

typedef enum fp4_layout {
    FP4_AITER_WEIGHT,
    FP4_AITER_SCALES,
    FP4_BLOCKED,
    FP4_GPUMODE_6D, /* in C order */
    FP4_8X4,        /* FlashInfer's, for few rows */
    FP4_LAYOUT_COUNT
} fp4_layout;

/* Of the plain array of bytes: [rows, cols, batches] in C order. Batches follow one another,
 * except in gpumode-6d. */
typedef struct fp4_extent {
    int64_t rows, cols, batches;
} fp4_extent;

const char *fp4_layout_name(fp4_layout layout); /* such as "aiter-weight" */
fp4_status fp4_layout_find(const char *name, fp4_layout *layout, fp4_error *error);

/* The size with padding. Fails for an extent that the layout cannot hold. */
fp4_status fp4_layout_bytes(fp4_layout layout, fp4_extent extent, int64_t *bytes, fp4_error *error);
int64_t fp4_layout_offset(fp4_layout layout, fp4_extent extent, int64_t row, int64_t col,
                          int64_t batch);

/* Padding is filled with `padding`: 0 for files, poison for checks. */
fp4_status fp4_layout_to(fp4_layout layout, fp4_extent extent, const uint8_t *plain,
                         uint8_t padding, uint8_t *shuffled, fp4_error *error);
fp4_status fp4_layout_from(fp4_layout layout, fp4_extent extent, const uint8_t *shuffled,
                           uint8_t *plain, fp4_error *error);

FP4_END_C
#endif
