/* One set of operands in every layout, with its exact result. All variants share it. */
#ifndef FP4_EXPERIMENTS_CHECK_CASE_H
#define FP4_EXPERIMENTS_CHECK_CASE_H

#include "experiments/data/inputs.h"
#include "kernels/variant.h"
#include "reference/verdict.h"

/* The input buffers of a call. Those of operand i start at i * FP4_OPERAND_PARTS. */
enum {
    FP4_PART_DATA,
    FP4_PART_SCALES,
    FP4_PART_SHUFFLED_DATA,
    FP4_PART_SHUFFLED_SCALES,
    FP4_OPERAND_PARTS,
    FP4_PART_A_BF16 = FP4_OPERAND_COUNT * FP4_OPERAND_PARTS,
    FP4_PART_FACTORS,
    FP4_PART_COUNT
};

typedef struct fp4_part {
    int64_t bytes;       /* 0 if the problem lacks it */
    const void *host[2]; /* with each poison in its padding; the same where there is none */
} fp4_part;

#define FP4_REMEMBERED_OUTPUTS 32

/* An output that passed. Most variants and configurations give one of a few. */
typedef struct fp4_passed {
    void *output;
    float (*replay)(const fp4_plan *, const fp4_product *, int64_t, int64_t);
    int unconfirmed_model;
    fp4_judgement judgement;
} fp4_passed;

/* It points into itself, so it must not be moved. */
typedef struct fp4_case {
    fp4_inputs inputs;
    fp4_part parts[FP4_PART_COUNT];
    fp4_expected **expected; /* of each batch */
    fp4_passed passed[FP4_REMEMBERED_OUTPUTS];
    int64_t passes;
} fp4_case;

/* Completes a zeroed case whose `inputs` have been filled. Free it even if this fails. */
fp4_status fp4_case_complete(fp4_case *test, fp4_error *error);
void fp4_case_free(fp4_case *test);

/* Judges every batch of an output of this plan. */
fp4_status fp4_case_judge(fp4_case *test, const fp4_plan *plan, const void *output,
                          fp4_judgement *judgement, fp4_error *error);

#endif
