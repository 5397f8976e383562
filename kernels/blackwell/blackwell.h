/* The blackwell target: a card of the sm_100 or sm_120 family, or else their model. */
#ifndef FP4_KERNELS_BLACKWELL_BLACKWELL_H
#define FP4_KERNELS_BLACKWELL_BLACKWELL_H

#include "kernels/blackwell/model/interface.h"
#include "kernels/boxed_array.h"
#include "kernels/variant.h"

FP4_BEGIN_C

/* "card" or "model" takes only that device. Unset, the model stands in for a missing card. */
#define FP4_BLACKWELL_VARIABLE "FP4LAB_BLACKWELL"

/* Opening the first gives a device whose runtime is the second, or else the model's. */
extern const fp4_runtime fp4_blackwell_runtime, fp4_blackwell_card_runtime;

/* A CUtensorMap, or the model's stand-in for one. */
typedef struct fp4_tensor_map_bytes {
    __attribute__((aligned(128))) uint8_t bytes[128];
} fp4_tensor_map_bytes;

fp4_status fp4_blackwell_map(fp4_device *device, const fp4_boxed_array *array,
                             fp4_tensor_map_bytes *map, fp4_error *error);

/* 100 for a B200 or B300 (sm_103), and 120 for an RTX 50 or DGX Spark (sm_121). */
static inline int fp4_blackwell_family(const fp4_device *device) {
    return device->architecture / 10 * 10;
}

/* Starts a plan whose kernel is for one of those families. FP4_UNSUPPORTED on the other, and for a
 * task that would keep the model busy for longer than a check waits. */
fp4_status fp4_blackwell_admit(fp4_plan *plan, int architecture, fp4_error *error);

/* The `replay` of every step: one accumulator, and K ascending. */
float fp4_blackwell_replay(const fp4_plan *plan, const fp4_product *product, int64_t row,
                           int64_t col);

FP4_END_C
#endif
