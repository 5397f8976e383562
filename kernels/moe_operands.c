#include "kernels/moe_operands.h"

static fp4_experts stack_of(fp4_format format, const fp4_moe_args *args, int which,
                            fp4_shape shape) {
    const fp4_expert_stack *extras = which ? &args->second : &args->first;
    const fp4_operand *plain = &args->base.b[which];
    fp4_scaling direction = args->factors_divide ? FP4_DIVIDES : FP4_MULTIPLIES;
    return (fp4_experts){
        .matrix = {.format = format,
                   .rows = shape.l * shape.n,
                   .cols = shape.k,
                   .data = plain->data,
                   .scales = plain->scales,
                   .tensor_scale = {extras->factors ? direction : FP4_UNSCALED, 1}},
        .scales = extras->factors,
        .bands = 1,
        .bias = {FP4_BF16, shape.l, shape.n, extras->bias}};
}

fp4_moe fp4_moe_operands(const fp4_instance *instance, const fp4_moe_args *args) {
    fp4_shape shape = instance->task.shape;
    fp4_format format = fp4_problem_describe(instance->task.problem)->format;
    fp4_activation activation = (fp4_activation)fp4_instance_option(instance, "activation");
    int is_gated = activation != FP4_RELU2;
    int64_t first_rows = is_gated ? 2 * shape.n : shape.n;
    fp4_moe moe = {.x = {FP4_BF16, shape.m, shape.k, args->base.a_bf16},
                   .experts = shape.l,
                   .top = fp4_instance_option(instance, "top"),
                   .gate_up =
                       stack_of(format, args, 0, (fp4_shape){0, first_rows, shape.k, shape.l}),
                   .down = stack_of(format, args, 1, (fp4_shape){0, shape.k, shape.n, shape.l}),
                   .activation = activation,
                   .limit = is_gated ? args->limit : 0,
                   .interleaved = is_gated && args->interleaved,
                   .out_type = instance->task.out_type};
    moe.gate_up.bands += is_gated;
    return moe;
}

void fp4_moe_copy_routing(const fp4_moe *moe, const fp4_moe_args *args, int64_t token, int32_t *ids,
                          float *weights) {
    fp4_dtype type = args->routing_weights_are_bf16 ? FP4_BF16 : FP4_F32;
    for (int64_t slot = 0, pair = token * moe->top; slot < moe->top; slot++, pair++) {
        int64_t id = args->ids_are_int64 ? ((const int64_t *)args->ids)[pair]
                                         : ((const int32_t *)args->ids)[pair];
        ids[slot] = id >= 0 && id < moe->experts ? (int32_t)id : -1;
        weights[slot] = fp4_load(type, args->routing_weights, pair);
    }
}
