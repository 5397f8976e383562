/* The CPU runtime's quantizer, which is the reference behind a device's interface. */
#ifndef FP4_KERNELS_CPU_QUANTIZER_H
#define FP4_KERNELS_CPU_QUANTIZER_H

#include "kernels/runtime.h"

fp4_status fp4_cpu_quantize(fp4_device *device, const fp4_quantizer_args *args, fp4_error *error);
fp4_status fp4_cpu_block_scales(fp4_device *device, const fp4_strided_scales *from, uint8_t *to,
                                void *stream, fp4_error *error);

#endif
