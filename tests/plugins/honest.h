/* What the broken plugins share: a correct kernel to start from, and their descriptor. The build
 * defines PROBLEM. */
#ifndef FP4_TESTS_PLUGINS_HONEST_H
#define FP4_TESTS_PLUGINS_HONEST_H

#include "kernels/cpu/operands.h"
#include "reference/gemm.h"
#include "tests/plugins/faults.h"

#ifndef PROBLEM
#define PROBLEM "nvfp4-gemm"
#endif

#define BROKEN(step)                                                                               \
    .version = FP4_VARIANT_VERSION, .name = PROBLEM "/cpu/" step, .idea = "broken on purpose"
#define FAULT_PARAMETER                                                                            \
    {                                                                                              \
        "fault", "as in faults.h", 0, 16, {                                                        \
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15                                   \
        }                                                                                          \
    }

static inline int fault_of(const fp4_plan *plan) {
    return (int)plan->details[0];
}

static inline int64_t output_count(const fp4_plan *plan) {
    return plan->task.shape.l * plan->task.shape.m * plan->task.shape.n;
}

static inline fp4_status honest_plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)error;
    plan->details[0] = config->values[0];
    plan->workspace_bytes = fp4_cpu_quantized_a_bytes(&plan->task);
    plan->tile_rows = plan->tile_cols = 16;
    return FP4_OK;
}

static inline fp4_status honest_launch(const fp4_plan *plan, const fp4_args *args,
                                       fp4_error *error) {
    fp4_product first;
    FP4_TRY(fp4_cpu_operands(plan, args, fp4_quantize_plainly, args->workspace, &first, error));
    for (int64_t batch = 0; batch < plan->task.shape.l; batch++) {
        fp4_product product = fp4_cpu_batch(&first, batch);
        FP4_TRY(fp4_gemm(&product, fp4_cpu_batch_output(&first, args->c, batch), 1, error));
    }
    return FP4_OK;
}

#endif
