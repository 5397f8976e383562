/* Naming the fault behind a wrong output. A cause is named only if replaying it gives that output,
 * up to the order of f32 sums. */
#ifndef FP4_REFERENCE_DIAGNOSE_H
#define FP4_REFERENCE_DIAGNOSE_H

#include "reference/dense.h"

FP4_BEGIN_C

typedef enum fp4_cause {
    FP4_CAUSE_NONE,
    FP4_CAUSE_SUMMATION_ORDER, /* no fault either */
    FP4_CAUSE_NIBBLE_ORDER,
    FP4_CAUSE_TIE_RULE,
    FP4_CAUSE_SCALE_RULE,
    FP4_CAUSE_SCALE_DECODE,
    FP4_CAUSE_SCALE_LAYOUT,
    FP4_CAUSE_WEIGHT_LAYOUT,
    FP4_CAUSE_GLOBAL_SCALE,
    FP4_CAUSE_UNQUANTIZED_A,
    FP4_CAUSE_NARROW_PARTIALS,
    FP4_CAUSE_K_RANGE,
    FP4_CAUSE_SWAPPED_GATE,
    FP4_CAUSE_TRANSPOSED,
    FP4_CAUSE_UNWRITTEN,
    FP4_CAUSE_UNKNOWN,
    FP4_CAUSE_CONSTANT_FACTOR,
    FP4_CAUSE_BIAS,
    FP4_CAUSE_CODE_DECODE,
    FP4_CAUSE_CODE_RULE,
    FP4_CAUSE_ROW_STRIDE,
    FP4_CAUSE_PADDING,
    FP4_CAUSE_NARROW_WEIGHTS,
    FP4_CAUSE_AMBIGUOUS, /* unrelated faults fit equally well */
    /* Of mixture-of-experts layers. */
    FP4_CAUSE_GATE_LAYOUT,
    FP4_CAUSE_ACTIVATION,
    FP4_CAUSE_ROUTING_WEIGHTS,
    FP4_CAUSE_WRONG_EXPERT,
    FP4_CAUSE_MISPLACED
} fp4_cause;

const char *fp4_cause_name(fp4_cause cause); /* such as "nibble-order" */

#define FP4_SENTENCE_BYTES 256

/* Each text is a sentence or two, or empty. */
typedef struct fp4_diagnosis {
    fp4_cause cause;
    char finding[FP4_SENTENCE_BYTES];     /* what the kernel does, or where the errors lie */
    char evidence[FP4_SENTENCE_BYTES];    /* how well the replay fits */
    char alternative[FP4_SENTENCE_BYTES]; /* another fault that fits as well */
    char advice[FP4_SENTENCE_BYTES];      /* what to change */
    int recipes; /* of a quantized tensor: the bit 1 << recipe for each recipe that gives it */
} fp4_diagnosis;

typedef struct fp4_product_case {
    fp4_product product; /* as it should be */
    /* For A, B and B2: NULL values, or the floats that `recipe` made that operand of. */
    fp4_floats floats[3];
    fp4_recipe recipe;
    const void *got; /* in the product's out_type */
} fp4_product_case;

fp4_status fp4_diagnose_product(const fp4_product_case *given, int threads,
                                fp4_diagnosis *diagnosis, fp4_error *error);

/* `got` is in linear->out_type. */
fp4_status fp4_diagnose_linear(const fp4_linear *linear, const void *got, int threads,
                               fp4_diagnosis *diagnosis, fp4_error *error);

/* Either of those, with the options that they lack. */
typedef struct fp4_dense_case {
    fp4_dense dense;
    const void *got;
    /* NULL, or the quantized operands of `dense` and their floats. With fp4_linear_of_product, this
     * diagnoses an FP4 by FP4 product that has a bias. Its own `got` is not read. */
    const fp4_product_case *operands;
    void (*on_progress)(void *context, int64_t faults_tried); /* may be NULL */
    void *context;
} fp4_dense_case;

fp4_status fp4_diagnose_dense(const fp4_dense_case *given, int threads, fp4_diagnosis *diagnosis,
                              fp4_error *error);

/* `expected` is what `recipe` makes of `input`. `got` has its format and size. */
fp4_status fp4_diagnose_quantizer(const fp4_floats *input, fp4_recipe recipe,
                                  const fp4_matrix *expected, const fp4_matrix *got,
                                  fp4_diagnosis *diagnosis, fp4_error *error);

FP4_END_C
#endif
