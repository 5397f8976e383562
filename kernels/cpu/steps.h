/* The steps of the CPU ladders, which serve the three FP4 by FP4 problems. Each is exact on any
 * data. */
#ifndef FP4_KERNELS_CPU_STEPS_H
#define FP4_KERNELS_CPU_STEPS_H

#include "kernels/variant.h"
#include "reference/simd.h"

/* Every output by the reference's definition. Declines shapes that would take seconds. */
fp4_status fp4_cpu_plan_plain(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_cpu_launch_plain(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

/* The reference's tiles on one instruction set. Declines if the CPU lacks it. */
fp4_status fp4_cpu_plan_tiles(fp4_plan *plan, fp4_isa isa, fp4_error *error);
fp4_status fp4_cpu_launch_tiles(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

/* The yardstick: OpenBLAS's sgemm on operands that `prepare` has dequantized. */
fp4_status fp4_cpu_plan_sgemm(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_cpu_prepare_sgemm(const fp4_plan *plan, const fp4_args *args, fp4_error *error);
fp4_status fp4_cpu_launch_sgemm(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

/* The same for the weight-only problems. */
fp4_status fp4_cpu_plan_linear_sgemm(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_cpu_prepare_linear_sgemm(const fp4_plan *plan, const fp4_args *args,
                                        fp4_error *error);
fp4_status fp4_cpu_launch_linear_sgemm(const fp4_plan *plan, const fp4_args *args,
                                       fp4_error *error);

#endif
