/* The faults of a layer that need no fitting, and each fault in words. */
#include <stddef.h>

#include "reference/diagnose/fault.h"
#include "reference/moe/fault.h"
#include "reference/moe/parts.h"

// clang-format off
#define FAULT(cause_, kind_, value_, finding_)                                                     \
    {.cause = FP4_CAUSE_##cause_, .finding = (finding_), .kind = FP4_MOE_##kind_, .value = (value_)}
#define ACTIVATION(finding_, ...)                                                                  \
    {.cause = FP4_CAUSE_ACTIVATION, .finding = (finding_), .kind = FP4_MOE_OTHER_ACTIVATION,       \
     .activation = {__VA_ARGS__}}

static const fp4_moe_fault catalogue[] = {
    FAULT(SWAPPED_GATE, SWAPS_SIDES, 0, "gate and up are exchanged"),
    FAULT(SWAPPED_GATE, SWAPS_SIDES, 1, "gate and up are exchanged"),
    FAULT(GATE_LAYOUT, OTHER_ORDER, 0, "the rows of gate and up are read in the other order, of halves and interleaved"),
    FAULT(GATE_LAYOUT, OTHER_ORDER, 1, "the rows of gate and up are read in the other order, of halves and interleaved"),
    FAULT(GATE_LAYOUT, OTHER_ORDER_SWAPPED, 0, "the rows are read in the other order, of halves and interleaved, with up first"),
    FAULT(GATE_LAYOUT, OTHER_ORDER_SWAPPED, 1, "the rows are read in the other order, of halves and interleaved, with up first"),
    FAULT(GATE_LAYOUT, BIAS_IN_OTHER_ORDER, 0, "the bias of gate and up is read in the other order, of halves and interleaved"),
    ACTIVATION("the clamp is left out", .limit = INFINITY),
    ACTIVATION("the gate is not clamped", .toggled = FP4_GATE_ABOVE),
    ACTIVATION("up is not clamped", .toggled = FP4_UP_ABOVE | FP4_UP_BELOW),
    ACTIVATION("up is not clamped from below", .toggled = FP4_UP_BELOW),
    ACTIVATION("the gate is clamped from below too", .toggled = FP4_GATE_BELOW),
    ACTIVATION("the limit is 7", .limit = 7),
    ACTIVATION("the limit is 10", .limit = 10),
    ACTIVATION("the + 1 is left out", .one = -1),
    ACTIVATION("1 is added to up", .one = 1),
    ACTIVATION("the sigmoid's alpha is 1, as in silu", .curve = FP4_SILU_CURVE),
    ACTIVATION("the sigmoid's alpha is 1.702", .curve = FP4_ALPHA_CURVE),
    ACTIVATION("the activation is silu, with no limit", FP4_SILU_CURVE, -1, .limit = INFINITY),
    ACTIVATION("the activation is silu, under the layer's limit", FP4_SILU_CURVE, .one = -1),
    ACTIVATION("the activation is gpt-oss", FP4_ALPHA_CURVE, 1, .limit = FP4_GPT_OSS_LIMIT),
    ACTIVATION("the activation is gpt-oss, under the layer's limit", FP4_ALPHA_CURVE, .one = 1),
    ACTIVATION("the activation is GELU", FP4_GELU_CURVE, -1, .limit = INFINITY),
    ACTIVATION("the activation is GELU, by tanh", FP4_TANH_GELU_CURVE, -1, .limit = INFINITY),
    ACTIVATION("GELU takes the sigmoid's place", .curve = FP4_GELU_CURVE),
    ACTIVATION("the activation is ReLU, not squared", FP4_RELU_CURVE, -1, .limit = INFINITY),
    ACTIVATION("the gate goes through ReLU, squared", FP4_RELU2_CURVE, -1, .limit = INFINITY),
    ACTIVATION("the activation squares with no ReLU", .curve = FP4_SQUARE_CURVE),
    FAULT(ROUTING_WEIGHTS, WEIGHT_POWER, 0, "the routing weights are left out"),
    FAULT(ROUTING_WEIGHTS, WEIGHT_POWER, 2, "the routing weights are applied twice"),
    FAULT(ROUTING_WEIGHTS, WEIGHS_INPUT, 0, "the routing weights are applied to the input, not the output"),
    FAULT(ROUTING_WEIGHTS, WEIGHS_INPUT, 1, "the routing weights are applied to the input as well"),
    FAULT(ROUTING_WEIGHTS, NORMALIZES, 0, "each token's routing weights are divided by their sum"),
    FAULT(WRONG_EXPERT, NONE_IS, -1, "the id -1 is taken as the last expert"),
    FAULT(WRONG_EXPERT, NONE_IS, 0, "the id -1 is taken as the first expert"),
    FAULT(BIAS, BIAS_UNWEIGHTED, 0, "down's bias is added after the routing weight"),
    FAULT(GLOBAL_SCALE, GATE_SCALE_FOR_UP, 0, "the gate's tensor scale is used for up too"),
    FAULT(NIBBLE_ORDER, SWAPS_NIBBLES, 0, "the nibbles of each byte are swapped"),
    FAULT(GLOBAL_SCALE, SCALE_POWER, 0, "the tensor scales are left out"),
    FAULT(GLOBAL_SCALE, SCALE_POWER, -1, "the tensor scales are applied in the wrong direction"),
    FAULT(GLOBAL_SCALE, SCALE_POWER, 2, "the tensor scales are applied twice"),
    FAULT(BIAS, BIAS_TIMES, 0, "the bias is left out"),
    FAULT(BIAS, BIAS_TIMES, 2, "the bias is added 2 times, as by every rank"),
    FAULT(BIAS, BIAS_TIMES, 4, "the bias is added 4 times, as by every rank"),
    FAULT(BIAS, BIAS_TIMES, 8, "the bias is added 8 times, as by every rank"),
    FAULT(BIAS, BIAS_SCALED, 0, "the bias is added before the tensor scale"),
    FAULT(WRONG_EXPERT, OTHERS_ALL, 0, "every expert is read as the first"),
    FAULT(WRONG_EXPERT, OTHERS_ALL, 1, "each expert is read as the next"),
    FAULT(WRONG_EXPERT, OTHERS_ALL, -1, "each expert is read as the one before"),
    FAULT(WRONG_EXPERT, OTHERS_TENSOR_SCALE, 0, "every expert has the first one's tensor scale"),
    FAULT(WRONG_EXPERT, OTHERS_TENSOR_SCALE, 1, "each expert has the next one's tensor scale"),
    FAULT(WRONG_EXPERT, OTHERS_TENSOR_SCALE, -1, "each expert has the tensor scale of the one before"),
    FAULT(WRONG_EXPERT, OTHERS_BLOCK_SCALES, 0, "every expert has the first one's block scales"),
    FAULT(WRONG_EXPERT, OTHERS_BLOCK_SCALES, 1, "each expert has the next one's block scales"),
    FAULT(WRONG_EXPERT, OTHERS_BLOCK_SCALES, -1, "each expert has the block scales of the one before"),
    FAULT(WRONG_EXPERT, OTHERS_BIAS, 0, "every expert has the first one's bias"),
    FAULT(WRONG_EXPERT, OTHERS_BIAS, 1, "each expert has the next one's bias"),
    FAULT(WRONG_EXPERT, OTHERS_BIAS, -1, "each expert has the bias of the one before"),
};
// clang-format on

_Static_assert(FP4_COUNT(catalogue) + 2 * 21 <= FP4_MOST_MOE_FAULTS, "21 are of products");

static int can_show(const fp4_experts *stack, fp4_moe_fault_kind kind) {
    if (kind == FP4_MOE_SCALE_POWER || kind == FP4_MOE_OTHERS_TENSOR_SCALE)
        return stack->matrix.tensor_scale.scaling != FP4_UNSCALED;
    if (kind == FP4_MOE_BIAS_TIMES || kind == FP4_MOE_BIAS_SCALED || kind == FP4_MOE_OTHERS_BIAS)
        return stack->bias.values != NULL;
    return 1;
}

int fp4_list_moe_faults(const fp4_moe *moe, fp4_moe_fault *faults) {
    int count = 0;
    for (const fp4_moe_fault *known = catalogue; known < catalogue + FP4_COUNT(catalogue);
         known++) {
        if (known->kind < FP4_MOE_SWAPS_NIBBLES) {
            faults[count++] = *known;
            continue;
        }
        int possible = can_show(&moe->gate_up, known->kind) * FP4_MOE_GATE_UP +
                       can_show(&moe->down, known->kind) * FP4_MOE_DOWN;
        for (int stacks = possible; stacks; stacks = (stacks - 1) & possible) {
            faults[count] = *known;
            faults[count++].stacks = stacks;
        }
    }
    return count;
}

static void describe_roundings(int roundings, char *sentence) {
    static const char *const steps[FP4_MOE_ROUNDING_COUNT] = {
        [FP4_ROUNDS_FIRST_PRODUCT] = "the first product is rounded to 16 bits",
        [FP4_ROUNDS_BEFORE_FIRST_BIAS] = "it is rounded before the first bias",
        [FP4_ROUNDS_IN_ACTIVATION] = "the activation rounds at each step",
        [FP4_TRUNCATES_HIDDEN] = "h is truncated",
        [FP4_KEEPS_HIDDEN] = "h is not rounded to bf16",
        [FP4_ROUNDS_EACH_EXPERT] = "each expert's output is rounded to 16 bits",
        [FP4_ROUNDS_BEFORE_SECOND_BIAS] = "it is rounded before the second bias",
        [FP4_ROUNDS_ROUTING_WEIGHTS] = "the routing weights are rounded",
        [FP4_ROUNDS_WEIGHTED] = "each weighted output is rounded",
        [FP4_ROUNDS_RUNNING_SUM] = "the experts are added in 16 bits",
        [FP4_TRUNCATES_OUTPUT] = "y is truncated"};
    *sentence = '\0';
    for (int step = 0; step < FP4_MOE_ROUNDING_COUNT; step++)
        if (roundings >> step & 1)
            fp4_say(sentence, "%s%s%s", sentence, *sentence ? "; " : "", steps[step]);
    fp4_say(sentence, "%s.", sentence);
}

void fp4_explain_moe_fault(const fp4_moe_fault *fault, fp4_diagnosis *diagnosis) {
    static const char *const places[] = {"", ", in gate-up", ", in down", ", in both products"};
    fp4_conclude(diagnosis, fault->cause);
    if (fault->finding)
        fp4_say(diagnosis->finding, "%s%s.", fault->finding, places[fault->stacks]);
    else
        describe_roundings(fault->roundings, diagnosis->finding);
    if (fault->cause == FP4_CAUSE_SWAPPED_GATE)
        fp4_say(diagnosis->advice,
                "Take the gate from the first half of the rows, or from the even "
                "rows if they are interleaved.");
    if (fault->roundings)
        fp4_say(diagnosis->advice, "Keep both products and the weighted sum in f32. Round to "
                                   "nearest twice: h to bf16, and y at the store.");
}
