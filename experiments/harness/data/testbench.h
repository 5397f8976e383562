/* What the harness needs to test a problem's kernels. experiments/problems/<problem>.c defines it,
 * as fp4_<problem>_testbench. */
#ifndef FP4_EXPERIMENTS_HARNESS_DATA_TESTBENCH_H
#define FP4_EXPERIMENTS_HARNESS_DATA_TESTBENCH_H

#include "experiments/harness/data/generate.h"
#include "experiments/harness/data/own.h"
#include "experiments/harness/data/save.h"
#include "kernels/variant.h"
#include "reference/diagnose.h"
#include "reference/verdict.h"

/* The right answer to some inputs. */
typedef struct fp4_answer {
    const fp4_inputs *inputs;
    uint16_t *exact; /* the whole output, correctly rounded */
    void *state;     /* the judge's own */
} fp4_answer;

/* The first batch of a dense problem's answer. It points into itself. */
typedef struct fp4_dense_view {
    fp4_dense dense;
    fp4_expected *expected;
    fp4_product product;
    fp4_linear linear;
} fp4_dense_view;

/* Problems with operands of one type share a judge. */
typedef struct fp4_problem_judge {
    /* Fills `exact`, and keeps in `state` what the functions below need. */
    fp4_status (*solve)(fp4_answer *answer, fp4_error *error);
    void (*release)(fp4_answer *answer); /* optional; also called after `solve` failed */
    /* By the plan's replay too, if it has one. */
    fp4_status (*judge)(const fp4_answer *answer, const fp4_plan *plan, const uint16_t *output,
                        fp4_judgement *judgement, fp4_error *error);
    /* One element of the output by the plan's replay. Without this, replays are not remembered. */
    float (*replay)(const fp4_answer *answer, const fp4_plan *plan, int64_t index);
    /* Optional. As fp4_error_ratio. */
    fp4_status (*error_ratio)(const fp4_answer *answer, const uint16_t *output, double *ratio,
                              fp4_error *error);
    /* Optional. `diagnosis` starts as FP4_CAUSE_NONE. */
    fp4_status (*diagnose)(const fp4_answer *answer, const uint16_t *output,
                           fp4_diagnosis *diagnosis, fp4_error *error);
    /* Optional, and together. `adopt` points inputs at other operands of a view's sizes and types.
     */
    void (*view)(const fp4_answer *answer, fp4_dense_view *view);
    fp4_status (*adopt)(fp4_inputs *inputs, fp4_dense operands, fp4_error *error);
} fp4_problem_judge;

typedef struct fp4_testbench {
    fp4_problem problem;
    /* Fills inputs that fp4_inputs_create made. */
    fp4_status (*generate)(fp4_inputs *inputs, fp4_data kind, fp4_draw draw, fp4_error *error);
    const fp4_problem_judge *judge;

    /* The rest are optional. Loads a user's files. If they are another problem's, it gives
     * FP4_UNSUPPORTED and no message. */
    fp4_status (*load)(fp4_own_data *own, const fp4_own_files *files, fp4_error *error);
    /* As `generate`, from those. Draw 0 is the data as given; others keep what decides a speed. */
    fp4_status (*fill)(fp4_inputs *inputs, const fp4_own_data *own, fp4_draw draw,
                       fp4_error *error);
    /* Adds to a saved case what its table of buffers names no file for. */
    void (*save)(const fp4_inputs *inputs, fp4_saved_case *saved);
    const struct fp4_signature *signature; /* how a function is called */
    const struct fp4_contest *contest;     /* how a submission is called */
} fp4_testbench;

/* Written by the build, in the order of fp4_descriptors. */
extern const fp4_testbench *const fp4_testbenches[];

static inline const fp4_testbench *fp4_testbench_of(fp4_problem problem) {
    const fp4_testbench *const *found = fp4_testbenches;
    while (found[1] && (*found)->problem != problem)
        found++;
    return *found;
}

#endif
