/* The open devices and their plans, which the process keeps. Any thread may ask. */
#ifndef FP4_PYTHON_OPERATORS_CACHE_H
#define FP4_PYTHON_OPERATORS_CACHE_H

#include "variants/operators.h"

/* `index` is -1 for the CPU. A GPU must be the current one. */
fp4_status fp4_cached_device(int index, fp4_device **device, fp4_error *error);

/* `weights` is the FP4_READS_* bit of the form that the caller has beside those that the device
 * needs, or 0. Packed weights stand alone, and only their problems have options. */
fp4_status fp4_cached_operator(fp4_device *device, const fp4_instance *instance, unsigned weights,
                               fp4_operator *op, fp4_error *error);

#endif
