/* What the operators know of the targets, beyond operators.h. */
#ifndef FP4_VARIANTS_DEVICES_H
#define FP4_VARIANTS_DEVICES_H

#include "kernels/runtime.h"

/* The runtime of an older target whose ladders this device can plan and launch, or NULL. Its steps
 * that the device cannot run decline. */
const fp4_runtime *fp4_older_runtime(const fp4_device *device);

#endif
