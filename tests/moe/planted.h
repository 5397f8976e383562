/* Generated layers, and an f32 kernel for them that may have one fault. Memory lasts as long as the
 * test's process. */
#ifndef FP4_TESTS_MOE_PLANTED_H
#define FP4_TESTS_MOE_PLANTED_H

#include "experiments/problems/parts/moe.h"
#include "tests/reference/support.h"

fp4_inputs *generate_inputs(fp4_problem problem, fp4_shape shape, const char *options,
                            fp4_data kind, uint64_t seed);
fp4_moe generate_layer(fp4_problem problem, fp4_shape shape, const char *options, fp4_data kind,
                       uint64_t seed);

typedef enum layer_fault {
    NO_FAULT,
    SWAPS_GATE_AND_UP,
    TAKES_THE_OTHER_ORDER,
    TAKES_THE_OTHER_ACTIVATION,
    TAKES_GELU,
    OMITS_THE_CLAMP,
    OMITS_ALPHA,
    OMITS_THE_ONE,
    OMITS_THE_WEIGHTS,
    WEIGHS_TWICE,
    WEIGHS_THE_INPUT,
    NORMALIZES_THE_WEIGHTS,
    READS_THE_NEXT_EXPERT,
    READS_ONE_EXPERT_FOR_ANOTHER,
    READS_THE_FIRST_EXPERTS_SCALES,
    TAKES_MINUS_ONE_AS_THE_LAST,
    ROUNDS_THE_FIRST_PRODUCT,
    ROUNDS_EACH_EXPERT,
    ROUNDS_THE_RUNNING_SUM,
    OMITS_THE_FIRST_BIAS,
    OMITS_THE_SECOND_BIAS,
    INVERTS_THE_SCALES,
    USES_THE_GATES_SCALE_FOR_UP,
    SWAPS_NIBBLES,
    SCALES_THE_OUTPUT,
    TRUNCATES_HIDDEN
} layer_fault;

/* y in bf16. It sums K in order, and shares no code with the reference but decoding. */
uint16_t *run_planted(const fp4_moe *moe, layer_fault fault);

#endif
