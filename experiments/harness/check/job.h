/* One row in the making, and where a worker shows what it is doing. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_JOB_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_JOB_H

#include <stdatomic.h>

#include "experiments/results/row.h"
#include "kernels/variant.h"
#include "reference/diagnose.h"

#define FP4_OUTCOME_FAULTS 2

typedef struct fp4_outcome {
    int64_t number; /* of the row in its sweep */
    fp4_row row;
    int64_t outputs; /* elements of the output */
    int plugin;      /* which one the variant came from, or -1 */
    int trial;       /* from 1, for what a search tries on the way to row `number`; otherwise 0 */
    int is_compared; /* an output was judged, so the row's counts hold */
    int is_saved;    /* as a failure, in fp4_failure_folder */
    /* Of a failed check whose output has a fault; otherwise zeroed. Only a probe finds two. */
    fp4_diagnosis faults[FP4_OUTCOME_FAULTS];
} fp4_outcome;

typedef enum fp4_phase {
    FP4_PHASE_IDLE, /* no row is to blame */
    FP4_PHASE_INPUTS,
    FP4_PHASE_PLAN,
    FP4_PHASE_KERNEL,
    FP4_PHASE_JUDGE,
    FP4_PHASE_FLOOR,
    FP4_PHASE_COUNT
} fp4_phase;

/* An access that ran into the fence around a buffer. */
typedef struct fp4_overrun {
    char buffer[32]; /* empty if there was none */
    int64_t offset, bytes;
} fp4_overrun;

/* It lies in shared memory, so that the supervisor can read it after a crash, and marking a step
 * costs a timed loop no system call. */
typedef struct fp4_job_state {
    atomic_uint steps;
    atomic_int phase;
    fp4_outcome current;
    const struct fp4_scratch *scratch; /* in FP4_PHASE_KERNEL; only the worker may follow it */
    fp4_overrun overrun;
} fp4_job_state;

typedef struct fp4_job {
    fp4_outcome outcome;
    fp4_plan plan;
    const fp4_variant *variant; /* with `asked`, what the plan was made of */
    fp4_config asked;
    fp4_job_state *progress;
    const struct fp4_scratch *scratch; /* once it has one */
    /* A leaderboard may accept what fails here, so its outputs are counted, and timed, anyway. */
    int is_submission;
    int is_function; /* counts as a submission too. Its `prepare` may move what it makes */
} fp4_job;

/* From now on a crash or a hang is this job's. */
static inline void fp4_job_enter(const fp4_job *job, fp4_phase phase) {
    job->progress->current = job->outcome;
    job->progress->scratch = job->scratch;
    job->progress->phase = (int)phase;
    job->progress->steps++;
}

/* Both give the row a verdict with its reason. The second also takes back any time. */
void fp4_row_mark(fp4_row *row, fp4_verdict verdict, const char *reason);
void fp4_row_reject(fp4_row *row, fp4_verdict verdict, const char *reason);

void fp4_row_add_note(fp4_row *row, const char *words);

/* Adds one more output's judgement to the row, which keeps the worst. FP4_FAIL is a failure. */
fp4_status fp4_outcome_merge(fp4_outcome *outcome, const fp4_judgement *judgement,
                             fp4_error *error);

#endif
