/* Sets of operands and outputs on a device, and the scratch memory of one plan. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_BUFFER_SETS_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_BUFFER_SETS_H

#include "experiments/harness/check/buffers.h"
#include "experiments/harness/check/case.h"

/* The sets hold the cases in turn. Zeroed, it is empty. */
typedef struct fp4_buffer_sets {
    fp4_arena *arena;
    fp4_case *cases;
    int case_count, count;
    int first_case;                     /* set 0 holds this case */
    uint8_t poison;                     /* in the inputs' padding and guards */
    int is_loaded;                      /* clear it when the inputs may have been damaged */
    fp4_buffers parts[FP4_MAX_BUFFERS]; /* the inputs, in the order of the problem's table */
    fp4_buffers outputs;
    fp4_buffers originals[FP4_MAX_BUFFERS]; /* if kept: the activations of each case once more */
} fp4_buffer_sets;

/* Allocates. Free them even if this fails. */
fp4_status fp4_buffer_sets_create(fp4_buffer_sets *sets, fp4_arena *arena, fp4_case *cases,
                                  int case_count, int count, fp4_error *error);
void fp4_buffer_sets_free(fp4_buffer_sets *sets);

/* Before the first load: makes room for `originals`. */
fp4_status fp4_buffer_sets_keep_originals(fp4_buffer_sets *sets, fp4_error *error);

/* Queues an ordinary kernel on `stream` that writes a set's activations from their originals. */
fp4_status fp4_buffer_sets_write(const fp4_buffer_sets *sets, int set, void *stream,
                                 fp4_error *error);

/* Uploads only what differs from the last load. */
fp4_status fp4_buffer_sets_load(fp4_buffer_sets *sets, int first_case, uint8_t poison,
                                fp4_error *error);

/* Fails if an input or one of its guards has changed. */
fp4_status fp4_buffer_sets_verify_inputs(const fp4_buffer_sets *sets, fp4_error *error);

static inline int fp4_buffer_sets_case(const fp4_buffer_sets *sets, int set) {
    return (set + sets->first_case) % sets->case_count;
}

/* What one plan needs besides the buffer sets. It keeps its memory for the next plan. Zeroed, it is
 * empty. */
typedef struct fp4_scratch {
    const fp4_plan *plan;
    const fp4_buffer_sets *sets;
    uint8_t poison;
    fp4_buffers workspace, state, prepared;
} fp4_scratch;

/* Also zeroes the state. */
fp4_status fp4_scratch_fit(fp4_scratch *scratch, const fp4_plan *plan, const fp4_buffer_sets *sets,
                           fp4_error *error);
void fp4_scratch_free(fp4_scratch *scratch);

/* Runs the variant's `prepare` on every set, and leaves poison in the workspace and all guards. */
fp4_status fp4_scratch_reset(fp4_scratch *scratch, uint8_t poison, fp4_error *error);

/* The buffers of a call whose fence holds this address, or NULL. A signal handler may call it. */
const fp4_buffers *fp4_scratch_fenced_at(const fp4_scratch *scratch, const void *address);

fp4_status fp4_scratch_launch(const fp4_scratch *scratch, int set, fp4_error *error);

/* Fails if a guard has changed or the state is not zero. */
fp4_status fp4_scratch_verify(const fp4_scratch *scratch, fp4_error *error);

#endif
