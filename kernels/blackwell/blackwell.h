/* The blackwell target: an sm_100 or sm_120 card, or else the model of their instructions. */
#ifndef FP4_KERNELS_BLACKWELL_BLACKWELL_H
#define FP4_KERNELS_BLACKWELL_BLACKWELL_H

#include "kernels/boxed_array.h"
#include "kernels/model/lane.h"
#include "kernels/variant.h"

FP4_BEGIN_C

/* "card" or "model" takes only that device. Unset, the model stands in for a missing card. */
#define FP4_BLACKWELL_VARIABLE "FP4LAB_BLACKWELL"

#define FP4_BLACKWELL_KERNEL_MARK UINT64_C(0x6C656E72656B3466)

/* What an fp4_launch's `kernel` points to on the model. On a card it is nvcc's function. */
typedef struct fp4_blackwell_kernel {
    uint64_t mark;
    int64_t parameter_bytes;
    fp4_model_entry on_model;
} fp4_blackwell_kernel;

/* Opening the first gives a device whose runtime is one of the others. */
extern const fp4_runtime fp4_blackwell_runtime, fp4_blackwell_card_runtime,
    fp4_blackwell_model_runtime;

/* A CUtensorMap, or the model's stand-in for one. */
typedef struct fp4_tensor_map_bytes {
    __attribute__((aligned(128))) uint8_t bytes[128];
} fp4_tensor_map_bytes;

fp4_status fp4_blackwell_map(fp4_device *device, const fp4_boxed_array *array,
                             fp4_tensor_map_bytes *map, fp4_error *error);

/* Starts a plan whose kernel is for sm_100 or sm_120. FP4_UNSUPPORTED on the other card, and for a
 * task that would keep the model busy for longer than a check waits. */
fp4_status fp4_blackwell_admit(fp4_plan *plan, int architecture, fp4_error *error);

/* The `replay` of every step: one accumulator, and K ascending. */
float fp4_blackwell_replay(const fp4_plan *plan, const fp4_product *product, int64_t row,
                           int64_t col);

FP4_END_C
#endif
