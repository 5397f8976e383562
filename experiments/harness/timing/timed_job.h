/* One job among those that are timed together, and the checks on the outputs of its timed calls. */
#ifndef FP4_EXPERIMENTS_HARNESS_TIMING_TIMED_JOB_H
#define FP4_EXPERIMENTS_HARNESS_TIMING_TIMED_JOB_H

#include "experiments/harness/check/job.h"
#include "experiments/harness/timing/timer.h"

/* Two cases are enough to change what lies behind every pointer. */
#define FP4_TIMED_CASES 2

/* Zeroed, it is empty. It keeps its memory for the next job. */
typedef struct fp4_timed_job {
    fp4_job *job;
    fp4_scratch scratch;
    fp4_timer timer;
    uint64_t digests[FP4_TIMED_CASES]; /* of the output for each case; 0 before it is judged */
    fp4_judgement flaw; /* FP4_FAIL, with the reason, for a submission that is timed all the same */
} fp4_timed_job;

/* Checks one call, then starts the timer. */
fp4_status fp4_timed_job_open(fp4_timed_job *timed, fp4_job *job, const fp4_buffer_sets *sets,
                              fp4_protocol protocol, fp4_error *error);

/* Once the cases have changed places in the sets: repeats a sample on poisoned outputs and checks
 * all that it wrote, then checks one call again. A kernel fails here if it remembers results by
 * pointer or by call count, or does one call's work in another. */
fp4_status fp4_timed_job_audit(fp4_timed_job *timed, fp4_error *error);

#endif
