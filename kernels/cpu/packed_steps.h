/* The steps that read packed weights. Being exact, they are invariant. */
#ifndef FP4_KERNELS_CPU_PACKED_STEPS_H
#define FP4_KERNELS_CPU_PACKED_STEPS_H

#include "kernels/cpu/steps.h"

// clang-format off
#define FP4_CPU_VECTOR_BITS                                                                        \
    {"vector_bits", "128 is portable C, 256 AVX2, and 512 AVX-512", FP4_BY_SHAPE, 3, {128, 256, 512}}
// clang-format on

/* Settles that parameter, which is a step's first. */
fp4_status fp4_cpu_choose_isa(fp4_plan *plan, fp4_config *config, fp4_isa *isa, fp4_error *error);

fp4_status fp4_cpu_plan_linear_packed(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_cpu_launch_linear_packed(const fp4_plan *plan, const fp4_args *args,
                                        fp4_error *error);

fp4_status fp4_cpu_plan_moe_packed(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_cpu_launch_moe_packed(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

#endif
