/* Judging a kernel's output against the exact product. */
#ifndef FP4_REFERENCE_VERDICT_H
#define FP4_REFERENCE_VERDICT_H

#include "reference/bound.h"

FP4_BEGIN_C

/* From best to worst, so that the verdict of several runs is their maximum. */
typedef enum fp4_verdict { FP4_EXACT, FP4_MODEL, FP4_BOUNDED, FP4_FAIL, FP4_SKIPPED } fp4_verdict;

const char *fp4_verdict_name(fp4_verdict verdict); /* "exact", ..., "FAIL", "skipped" */

/* The exact outputs of a product, computed once for any number of judgements. It refers to the
 * operands' memory, which must outlive it. */
typedef struct fp4_expected fp4_expected;

fp4_status fp4_expected_create(const fp4_product *product, int threads, fp4_expected **expected,
                               fp4_error *error);
void fp4_expected_destroy(fp4_expected *expected);
const void *fp4_expected_values(const fp4_expected *expected); /* in the product's out_type */

/* What FP4_BOUNDED allows of each output: the envelope of kernels that sum in f32 in a usual order.
 * It is calibrated, not proved. The intervals last as long as `expected`. */
fp4_status fp4_expected_envelope(fp4_expected *expected, const fp4_interval **allowed,
                                 fp4_error *error);

/* A kernel's own order of summation, repeated on the CPU. */
typedef struct fp4_replay {
    /* One output before it is rounded to the output type. Called from several threads. */
    float (*at)(const void *context, const fp4_product *product, int64_t row, int64_t col);
    const void *context;
    int64_t tile_rows, tile_cols; /* a sample touches every tile of C of this size */
    int unconfirmed; /* the hardware's model is: a mismatch within the bound is FP4_BOUNDED */
} fp4_replay;

typedef struct fp4_judgement {
    fp4_verdict verdict;
    int64_t outputs;
    int64_t inexact;      /* outputs without the reference's bits */
    int64_t modelled;     /* outputs compared with the replay */
    int64_t past_contest; /* outputs outside the contest's tolerance: information only */
    char reason[256];     /* for FP4_FAIL: how many, the first position, and both values */
} fp4_judgement;

/* `got` is row-major in the product's out_type. `replay` may be NULL. FP4_BOUNDED here speaks of
 * this output alone, and of its envelope; the caller owes the run on narrow data. */
fp4_status fp4_judge(fp4_expected *expected, const void *got, const fp4_replay *replay,
                     fp4_judgement *judgement, fp4_error *error);

/* The RMS error of `got` over that of the correctly rounded outputs, so that 1 is the least. It is
 * infinite if a NaN or an Inf is wrong, or if an output is wrong where none needs rounding. */
fp4_status fp4_error_ratio(fp4_expected *expected, const void *got, double *ratio,
                           fp4_error *error);

FP4_END_C
#endif
