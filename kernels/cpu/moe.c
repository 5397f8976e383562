#include "kernels/cpu/moe.h"

#include "kernels/moe_operands.h"
#include "reference/moe.h"

/* The workspace holds the ids, the routing weights and h. */
fp4_status fp4_cpu_plan_moe(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config, (void)error;
    fp4_shape shape = plan->task.shape;
    plan->workspace_bytes = shape.m * fp4_plan_option(plan, "top") * (4 + 4 + 2 * shape.n);
    return FP4_OK;
}

fp4_status fp4_cpu_launch_moe(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    const fp4_moe_args *own = (const fp4_moe_args *)args;
    fp4_instance instance = fp4_plan_instance(plan);
    fp4_moe moe = fp4_moe_operands(&instance, own);
    int64_t pairs = moe.x.rows * moe.top;
    int32_t *ids = args->workspace;
    float *weights = (float *)(ids + pairs);
    for (int64_t token = 0; token < moe.x.rows; token++)
        fp4_moe_copy_routing(&moe, own, token, ids + token * moe.top, weights + token * moe.top);
    moe.ids = ids;
    moe.weights = weights;
    return fp4_moe_layer(&moe, args->c, (uint16_t *)(weights + pairs), plan->device->units, error);
}
