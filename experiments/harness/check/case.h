/* One set of operands in every layout, with its exact result. All variants share it. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_CASE_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_CASE_H

#include "experiments/harness/data/testbench.h"

/* The bytes of one input buffer. */
typedef struct fp4_part {
    int64_t bytes;       /* 0 for the output, and for a buffer that is left out */
    const void *host[2]; /* with each poison in its padding; the same where there is none */
} fp4_part;

#define FP4_REMEMBERED_OUTPUTS 32

/* An output that passed. Most variants and configurations give one of a few. */
typedef struct fp4_passed {
    void *output;
    const void *replay; /* the function, or NULL */
    int unconfirmed_model;
    fp4_judgement judgement;
    double error_ratio;
} fp4_passed;

/* It points into itself, so it must not be moved. */
typedef struct fp4_case {
    fp4_inputs inputs;
    fp4_part parts[FP4_MAX_BUFFERS]; /* in the order of the problem's table */
    const fp4_problem_judge *judge;
    fp4_answer answer;
    fp4_passed passed[FP4_REMEMBERED_OUTPUTS];
    int64_t passes;
} fp4_case;

/* Completes a zeroed case whose `inputs` have been filled. Free it even if this fails. */
fp4_status fp4_case_complete(fp4_case *test, fp4_error *error);
/* Only the part of that which gives one buffer its bytes. */
fp4_status fp4_case_lay_out(fp4_case *test, const fp4_buffer_spec *buffer, fp4_error *error);
void fp4_case_free(fp4_case *test);

/* Raises `*worst_ratio`, which may be NaN, to the output's error ratio. */
fp4_status fp4_case_judge(fp4_case *test, const fp4_plan *plan, const void *output,
                          fp4_judgement *judgement, double *worst_ratio, fp4_error *error);

#endif
