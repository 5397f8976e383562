/* The quantizers of any NVIDIA card. */
#ifndef FP4_KERNELS_CUDA_QUANTIZER_H
#define FP4_KERNELS_CUDA_QUANTIZER_H

#include "kernels/runtime.h"

FP4_BEGIN_C

fp4_status fp4_cuda_quantize(fp4_device *device, const fp4_quantizer_args *args, fp4_error *error);
fp4_status fp4_cuda_block_scales(fp4_device *device, const fp4_strided_scales *from, uint8_t *to,
                                 void *stream, fp4_error *error);

FP4_END_C
#endif
