/* Small kernels for the model, most of them wrong on purpose. */
#ifndef FP4_TESTS_KERNELS_CDNA4_SPECIMENS_H
#define FP4_TESTS_KERNELS_CDNA4_SPECIMENS_H

#include "kernels/runtime.h"

FP4_BEGIN_C

enum { SPECIMEN_THREADS = 128, SPECIMEN_WORDS = 8 * SPECIMEN_THREADS };

typedef enum specimen {
    CROSSES_LANES,
    MOVES_BY_DPP,
    SWAPS_AND_SWIZZLES,
    UPDATES_AND_PACKS,
    USES_BUFFERS,
    LOADS_INTO_LDS,
    RACES_IN_MEMORY,
    READS_PAST_THE_END,
    WRITES_PAST_LDS,
    READS_FRESH_LDS,
    OVERWRITES_READ_LDS,
    SHARES_A_WORD_OF_LDS,
    SPLITS_AT_A_SHUFFLE,
    SKIPS_A_SHUFFLE,
    SKIPS_A_BARRIER,
    CONVERTS_WITHOUT_SCALE,
    LOADS_PAST_A_BUFFER,
    LOADS_FROM_AN_UNBOUND_BUFFER,
    LOADS_PAST_LDS,
    ONLY_WAITS_FOR_ANOTHER_WAVEFRONT
} specimen;

/* One block, on SPECIMEN_WORDS words of the device's memory. */
void specimen_launch(fp4_device *device, specimen which, uint32_t *words);

/* The built-in kernels' quantizer, on one row of a multiple of 64 blocks. */
void specimen_quantize(fp4_device *device, const uint16_t *values, int blocks, uint8_t *codes,
                       uint8_t *scales);

FP4_END_C
#endif
