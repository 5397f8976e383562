/* Naming the fault behind a wrong output. A cause is named only if replaying it gives that output,
 * up to the order of f32 sums. */
#ifndef FP4_REFERENCE_DIAGNOSE_H
#define FP4_REFERENCE_DIAGNOSE_H

#include "fp4lab/reference/quantize.h"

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
    FP4_CAUSE_UNKNOWN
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

/* `expected` is what `recipe` makes of `input`. `got` has its format and size. */
fp4_status fp4_diagnose_quantizer(const fp4_floats *input, fp4_recipe recipe,
                                  const fp4_matrix *expected, const fp4_matrix *got,
                                  fp4_diagnosis *diagnosis, fp4_error *error);

FP4_END_C
#endif
