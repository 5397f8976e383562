/* One more call of a kernel, on other inputs than its check's. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_EXTRA_CALL_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_EXTRA_CALL_H

#include "experiments/harness/check/buffer_sets.h"
#include "experiments/harness/check/job.h"

/* Zeroed, it is empty. */
typedef struct fp4_extra_call {
    fp4_case test; /* the caller fills its inputs and parts; it has no answer */
    fp4_buffer_sets sets;
    fp4_scratch scratch;
} fp4_extra_call;

/* `*output` lasts until the arena's next download. */
fp4_status fp4_extra_call_run(fp4_extra_call *call, fp4_arena *arena, const fp4_plan *plan,
                              fp4_job *job, const uint16_t **output, fp4_error *error);
void fp4_extra_call_free(fp4_extra_call *call);

#endif
