/* A call of a mixture-of-experts problem, as the reference takes it. */
#ifndef FP4_KERNELS_MOE_OPERANDS_H
#define FP4_KERNELS_MOE_OPERANDS_H

#include "kernels/instance.h"
#include "kernels/moe.h"
#include "reference/moe.h"

FP4_BEGIN_C

/* A view of plain buffers in the host's memory. It has no routing yet. */
fp4_moe fp4_moe_operands(const fp4_instance *instance, const fp4_moe_args *args);

/* Copies one token's routing, with -1 for each id that a kernel skips. */
void fp4_moe_copy_routing(const fp4_moe *moe, const fp4_moe_args *args, int64_t token, int32_t *ids,
                          float *weights);

FP4_END_C
#endif
