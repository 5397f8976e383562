/* The faults of a layer that can be replayed. */
#ifndef FP4_REFERENCE_MOE_FAULT_H
#define FP4_REFERENCE_MOE_FAULT_H

#include "reference/moe.h"

typedef enum fp4_moe_fault_kind {
    FP4_MOE_RIGHT,
    /* With a `value` of 1, what these three take for the gate gets the gate's tensor scale. With 0
     * each row keeps its own. */
    FP4_MOE_SWAPS_SIDES,
    FP4_MOE_OTHER_ORDER,
    FP4_MOE_OTHER_ORDER_SWAPPED,
    FP4_MOE_OTHER_ACTIVATION, /* `activation` says which */
    FP4_MOE_WEIGHT_POWER,     /* the routing weight, to the power `value` */
    FP4_MOE_WEIGHS_INPUT,     /* and the output by the weight to the power `value` */
    FP4_MOE_NORMALIZES,
    FP4_MOE_BIAS_UNWEIGHTED,
    FP4_MOE_NONE_IS,  /* the id -1 is taken as the expert `value`, modulo E */
    FP4_MOE_MAPS_IDS, /* by `ids` */
    FP4_MOE_FACTOR,   /* the output times `value` */
    FP4_MOE_GATE_SCALE_FOR_UP,
    FP4_MOE_BIAS_IN_OTHER_ORDER,
    /* These are of the products in `stacks`. */
    FP4_MOE_SWAPS_NIBBLES,
    FP4_MOE_SCALE_POWER, /* the tensor scale, to the power `value` */
    FP4_MOE_BIAS_TIMES,  /* `value` */
    FP4_MOE_BIAS_SCALED,
    /* These read the expert `value` further on, or with a `value` of 0, the first. */
    FP4_MOE_OTHERS_ALL,
    FP4_MOE_OTHERS_TENSOR_SCALE,
    FP4_MOE_OTHERS_BLOCK_SCALES,
    FP4_MOE_OTHERS_BIAS
} fp4_moe_fault_kind;

enum { FP4_MOE_GATE_UP = 1, FP4_MOE_DOWN = 2 };

/* What is applied to the gate, or without one to the up product. */
typedef enum fp4_curve {
    FP4_OWN_CURVE,
    FP4_SILU_CURVE,
    FP4_ALPHA_CURVE,
    FP4_GELU_CURVE,
    FP4_TANH_GELU_CURVE,
    FP4_RELU_CURVE,
    FP4_RELU2_CURVE,
    FP4_SQUARE_CURVE
} fp4_curve;

enum { FP4_GATE_ABOVE = 1, FP4_GATE_BELOW = 2, FP4_UP_ABOVE = 4, FP4_UP_BELOW = 8 };

/* Zeroed, it is the layer's own. */
typedef struct fp4_other_activation {
    fp4_curve curve;
    int one;     /* 1 if it is added to up, and -1 if not */
    int toggled; /* the bits of the bounds that are clamped but should not be, or the reverse */
    float limit;
} fp4_other_activation;

/* What a kernel may round to 16 bits, in the order in which it gets there. */
typedef enum fp4_moe_rounding {
    FP4_ROUNDS_FIRST_PRODUCT,
    FP4_ROUNDS_BEFORE_FIRST_BIAS,
    FP4_ROUNDS_IN_ACTIVATION,
    FP4_TRUNCATES_HIDDEN,
    FP4_KEEPS_HIDDEN, /* the one rounding that is missing */
    FP4_ROUNDS_EACH_EXPERT,
    FP4_ROUNDS_BEFORE_SECOND_BIAS,
    FP4_ROUNDS_ROUTING_WEIGHTS,
    FP4_ROUNDS_WEIGHTED,
    FP4_ROUNDS_RUNNING_SUM,
    FP4_TRUNCATES_OUTPUT,
    FP4_MOE_ROUNDING_COUNT
} fp4_moe_rounding;

typedef struct fp4_moe_fault {
    fp4_cause cause;
    const char *finding;
    fp4_moe_fault_kind kind;
    double value;
    fp4_other_activation activation;
    int stacks;
    int roundings;      /* a bit for each; they combine with any kind */
    const int32_t *ids; /* for each expert, another or -1 */
} fp4_moe_fault;

/* The likelier come first. `faults` has room for FP4_MOST_MOE_FAULTS. Returns the count. */
enum { FP4_MOST_MOE_FAULTS = 128 };
int fp4_list_moe_faults(const fp4_moe *moe, fp4_moe_fault *faults);
void fp4_explain_moe_fault(const fp4_moe_fault *fault, fp4_diagnosis *diagnosis);

/* These sum in f64, on one thread, and give H values. The first leaves out the routing weight; the
 * second rounds to the output type. */
fp4_status fp4_faulty_expert(const fp4_moe *moe, const fp4_moe_fault *fault, int64_t pair,
                             int64_t expert, double *outputs, fp4_error *error);
fp4_status fp4_faulty_token(const fp4_moe *moe, const fp4_moe_fault *fault, int64_t token,
                            double *y, fp4_error *error);

#endif
