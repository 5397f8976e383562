/* A kernel that shows what the copy engine and an mbarrier do. An H100 runs it too. */
#ifndef FP4_TESTS_KERNELS_BLACKWELL_COPIES_H
#define FP4_TESTS_KERNELS_BLACKWELL_COPIES_H

#include "kernels/blackwell/blackwell.h"

FP4_BEGIN_C

enum { COPIES_WORDS = 1024, COPIES_STATES = 8, COPIES_FILLER = 0x55555555, COPIES_RUN_WORDS = 12 };

typedef struct copies_result {
    uint32_t shared[COPIES_WORDS]; /* the box from 0, the run at the end, and filler between */
    /* Bit p: a wait for parity p would pass. Only the model fixes the last, which is taken while
     * the copies may still be under way. */
    uint32_t states[COPIES_STATES];
} copies_result;

/* Copies one box of the array, and its first COPIES_RUN_WORDS words, into shared memory. */
fp4_status copies_launch(fp4_device *device, const fp4_boxed_array *array, const int *place,
                         copies_result *result, fp4_error *error);

FP4_END_C
#endif
