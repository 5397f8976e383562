#ifndef FP4_REFERENCE_MOE_EXPECTED_H
#define FP4_REFERENCE_MOE_EXPECTED_H

#include "reference/moe/envelope.h"
#include "support/pool.h"

struct fp4_moe_expected {
    fp4_moe moe;
    int threads;
    fp4_expected *outputs;
    uint16_t *hidden;
    fp4_moe_leeway leeway; /* filled with the envelope */
    fp4_pool memory;
};

#endif
