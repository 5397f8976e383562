/* The arithmetic floors. */
#ifndef FP4_KERNELS_HOPPER_BURN_H
#define FP4_KERNELS_HOPPER_BURN_H

#include "kernels/runtime.h"

FP4_BEGIN_C

/* Each queues a kernel of nothing but matrix instructions, and says how many operations it does. */
fp4_status fp4_hopper_burn_mma(fp4_device *device, int int8, double *operations, fp4_error *error);
fp4_status fp4_hopper_burn_wgmma(fp4_device *device, int int8, double *operations,
                                 fp4_error *error);

FP4_END_C
#endif
