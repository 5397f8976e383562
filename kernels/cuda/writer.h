/* What the `chained` protocol needs of an NVIDIA card, beyond its runtime's table. */
#ifndef FP4_KERNELS_CUDA_WRITER_H
#define FP4_KERNELS_CUDA_WRITER_H

#include "kernels/runtime.h"

FP4_BEGIN_C

/* Queues one ordinary kernel that copies each span to to[i], where the runtime's `copy` would be a
 * graph's memcpy node. FP4_UNSUPPORTED if the device is no NVIDIA card. A build without CUDA does
 * not define it. */
fp4_status fp4_cuda_write(fp4_device *device, void *const *to, const fp4_span *from, int count,
                          fp4_error *error);

FP4_END_C

#endif
