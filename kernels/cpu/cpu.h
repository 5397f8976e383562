/* The CPU as a device. Work is done by the time that the call which queues it returns. */
#ifndef FP4_KERNELS_CPU_CPU_H
#define FP4_KERNELS_CPU_CPU_H

#include "kernels/cpu/openblas.h"
#include "kernels/cpu/team.h"

extern const fp4_runtime fp4_cpu_runtime;

/* A device's `context`. */
typedef struct fp4_cpu_context {
    fp4_team *team;
    uint8_t *flush; /* twice the cache, allocated at the first cold timing */
    fp4_openblas openblas;
} fp4_cpu_context;

/* A launch of `blocks` blocks, through the device's runtime. */
fp4_status fp4_cpu_launch(fp4_device *device, fp4_cpu_kernel kernel, void *parameters,
                          int64_t blocks, fp4_error *error);

#endif
