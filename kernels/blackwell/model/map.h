/* A tensor map as the model encodes it. A card's encoding is opaque. */
#ifndef FP4_KERNELS_BLACKWELL_MODEL_MAP_H
#define FP4_KERNELS_BLACKWELL_MODEL_MAP_H

#include "kernels/boxed_array.h"
#include "support/status.h"

#define FP4_SM_MAP_MARK UINT64_C(0x70616D3470660001)

typedef struct fp4_sm_map {
    uint64_t mark;
    uint64_t unused; /* fp4_tensor_map may change this word, even of a stand-in's map */
    fp4_boxed_array array;
} fp4_sm_map;

/* Refuses what cuTensorMapEncodeTiled is documented to refuse. */
fp4_status fp4_sm_encode_map(const fp4_boxed_array *array, fp4_sm_map *map, fp4_error *error);

#endif
