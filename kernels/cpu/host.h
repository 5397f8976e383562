/* What the operating system says about the CPU. */
#ifndef FP4_KERNELS_CPU_HOST_H
#define FP4_KERNELS_CPU_HOST_H

#include "kernels/runtime.h"

/* Sets the name, compiler, clock and cache size. */
void fp4_cpu_describe(fp4_device *device);

#endif
