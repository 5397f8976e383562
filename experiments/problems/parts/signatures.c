#include "experiments/problems/parts/signatures.h"

#include <math.h>

#include "kernels/linear.h"
#include "kernels/packed.h"
#include "support/line.h"
#include "variants/moe.h"

static int is_mx(const fp4_instance *instance) {
    return fp4_problem_describe(instance->task.problem)->format == FP4_MXFP4;
}

/* Gives every band the first one's factor, as a multiplier. */
static void level(const float *factors, int64_t bands, int divides) {
    float first = divides ? 1 / *factors : *factors;
    for (int64_t i = 0; i < bands; i++)
        ((float *)factors)[i] = first;
}

/* Each factor is its B's tensor scale. */
static void add_to_product(const fp4_instance *instance, const fp4_args *args,
                           const fp4_abilities *abilities, fp4_arguments *arguments) {
    (void)abilities;
    for (int i = 0; args->factors && i < fp4_problem_describe(instance->task.problem)->products;
         i++)
        fp4_add_factors(arguments, i ? "b2" : "b",
                        (fp4_factors){args->factors + i, .bands = 1, .is_uniform = 1});
}

const fp4_signature fp4_product_signature = {"contest", FP4_DATA_CONTEST, .add = add_to_product};

static void add_to_linear(const fp4_instance *instance, const fp4_args *args,
                          const fp4_abilities *abilities, fp4_arguments *arguments) {
    fp4_add_factors(arguments, "b",
                    (fp4_factors){args->factors, 0, instance->task.shape.n / FP4_STRIP_ROWS,
                                  !abilities->is_general,
                                  ((const fp4_linear_args *)args)->factors_divide});
}

static void simplify_linear(fp4_inputs *inputs, const fp4_abilities *abilities) {
    fp4_linear_args *args = (fp4_linear_args *)&inputs->host;
    if (abilities->is_general)
        return;
    if (is_mx(&inputs->instance))
        args->base.factors = NULL;
    if (args->base.factors)
        level(args->base.factors, inputs->instance.task.shape.n / FP4_STRIP_ROWS,
              args->factors_divide);
    args->factors_divide = 0;
}

const fp4_signature fp4_weight_only_signature = {"layers", FP4_DATA_OUTLIERS, .add = add_to_linear,
                                                 .simplify = simplify_linear};

static void add_to_experts(const fp4_instance *instance, const fp4_args *base,
                           const fp4_abilities *abilities, fp4_arguments *arguments) {
    const fp4_moe_args *args = (const fp4_moe_args *)base;
    int64_t experts = instance->task.shape.l, sides = fp4_moe_first_factors(instance).cols;
    fp4_add_factors(arguments, "gate_up",
                    (fp4_factors){args->first.factors, experts, sides,
                                  !abilities->is_general || sides == 1, args->factors_divide});
    fp4_add_factors(arguments, "down",
                    (fp4_factors){args->second.factors, experts, 1, 1, args->factors_divide});
    fp4_add_value(arguments, "interleaved", args->interleaved ? "true" : "false");
    fp4_add_value(arguments, "limit",
                  isinf(args->limit) ? "null" : fp4_linef("%.1f", args->limit).text);
}

/* The factors keep g and u where the activation bends, so MXFP4's go into its block scales. */
static void fold_factors(const float *factors, const uint8_t *scales, fp4_extent extent,
                         int divides) {
    int shift = divides ? -ilogbf(*factors) : ilogbf(*factors);
    for (int64_t i = 0; i < extent.batches * extent.rows * extent.cols; i++)
        if (scales[i] != 0xFF && scales[i] + shift >= 0 && scales[i] + shift < 0xFF)
            ((uint8_t *)scales)[i] = (uint8_t)(scales[i] + shift);
}

static void simplify_stack(fp4_inputs *inputs, int which) {
    const fp4_instance *instance = &inputs->instance;
    fp4_moe_args *args = (fp4_moe_args *)&inputs->host;
    fp4_expert_stack *stack = which ? &args->second : &args->first;
    int64_t bands = which ? 1 : fp4_moe_first_factors(instance).cols;
    if (stack->factors && is_mx(instance)) {
        fold_factors(stack->factors, args->base.b[which].scales,
                     (which ? fp4_moe_second_scales : fp4_moe_first_scales)(instance),
                     args->factors_divide);
        stack->factors = NULL;
    }
    for (int64_t expert = 0; stack->factors && expert < instance->task.shape.l; expert++)
        level(stack->factors + expert * bands, bands, args->factors_divide);
}

static void simplify_experts(fp4_inputs *inputs, const fp4_abilities *abilities) {
    const fp4_instance *instance = &inputs->instance;
    fp4_moe_args *args = (fp4_moe_args *)&inputs->host;
    args->interleaved &= fp4_takes_keyword(abilities, "interleaved");
    if (!fp4_takes_keyword(abilities, "limit") && !fp4_instance_option(instance, "limit") &&
        fp4_instance_option(instance, "activation") == FP4_SILU)
        args->limit = INFINITY;
    if (abilities->is_general)
        return;
    simplify_stack(inputs, 0);
    simplify_stack(inputs, 1);
    args->factors_divide = 0;
    int32_t *ids = (int32_t *)args->ids;
    for (int64_t i = 0; i < instance->task.shape.m * fp4_instance_option(instance, "top"); i++)
        ids[i] = ids[i] >= 0 && ids[i] < instance->task.shape.l ? ids[i] : -1;
}

const fp4_signature fp4_experts_signature = {"moe-256",
                                             FP4_DATA_OUTLIERS,
                                             .has_stacks = 1,
                                             .options = {"activation", "limit"},
                                             .file_prefix = "moe-",
                                             .add = add_to_experts,
                                             .simplify = simplify_experts};
