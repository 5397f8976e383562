/* A mixture-of-experts layer on the CPU, with the reference's bits. */
#ifndef FP4_KERNELS_CPU_MOE_H
#define FP4_KERNELS_CPU_MOE_H

#include "kernels/variant.h"

fp4_status fp4_cpu_plan_moe(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_cpu_launch_moe(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

#endif
