/* The arithmetic floors of sm_100 and sm_120. Each queues a kernel of nothing but block-scaled
 * multiplies of zeros, and says how many operations it does. */
#ifndef FP4_KERNELS_BLACKWELL_BURN_H
#define FP4_KERNELS_BLACKWELL_BURN_H

#include "kernels/runtime.h"

FP4_BEGIN_C

fp4_status fp4_burn_tensor(fp4_device *device, int rounds, double *operations, fp4_error *error);
fp4_status fp4_burn_warps(fp4_device *device, int rounds, double *operations, fp4_error *error);

/* Their kernels on a card, by which to ask whether the build has code for it. */
const void *fp4_burn_tensor_kernel(void);
const void *fp4_burn_warps_kernel(void);

FP4_END_C
#endif
