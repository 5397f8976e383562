/* Choosing the outputs to replay when there is no time for all. */
#ifndef FP4_REFERENCE_SAMPLE_H
#define FP4_REFERENCE_SAMPLE_H

#include <stdint.h>

enum { FP4_DIFFERS = 1, FP4_SAMPLED = 2 };

typedef struct fp4_sampling {
    int64_t rows, cols;
    int64_t tile_rows, tile_cols; /* 0 for the whole */
    int64_t differing;            /* how many marks are FP4_DIFFERS; the rest are 0 */
    int64_t budget;               /* outputs; exceeded only to touch every tile */
} fp4_sampling;

/* Sets some marks to FP4_SAMPLED: all if the budget allows. Otherwise up to three quarters of it go
 * to outputs that differ, and the rest is shared among the tiles. The choice is repeatable. */
void fp4_sample_outputs(const fp4_sampling *sampling, uint8_t *marks);

#endif
