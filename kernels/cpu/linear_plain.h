/* The weight-only product on the checkpoint's layout, by the reference. Being exact, it is
 * invariant. */
#ifndef FP4_KERNELS_CPU_LINEAR_PLAIN_H
#define FP4_KERNELS_CPU_LINEAR_PLAIN_H

#include "kernels/cpu/steps.h"

/* Every output by the definition. Its plan is fp4_cpu_plan_plain. */
fp4_status fp4_cpu_launch_linear_plain(const fp4_plan *plan, const fp4_args *args,
                                       fp4_error *error);

/* fp4_linear_gemm, which has its own threads and scratch. */
fp4_status fp4_cpu_plan_linear_patches(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_cpu_launch_linear_patches(const fp4_plan *plan, const fp4_args *args,
                                         fp4_error *error);

#endif
