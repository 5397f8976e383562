/* Timing several plans and the floor on one task, interleaved. */
#ifndef FP4_EXPERIMENTS_HARNESS_TIMING_BENCH_H
#define FP4_EXPERIMENTS_HARNESS_TIMING_BENCH_H

#include "experiments/harness/timing/timed_job.h"

#define FP4_BATCH_JOBS 32

/* The memory that all batches of one task, kind of data and protocol share. Zeroed, it is empty. */
typedef struct fp4_bench {
    fp4_protocol protocol;
    double seconds;   /* the limit on sampling each row */
    double ops_per_s; /* the measured matrix rate, or NaN */
    fp4_buffer_sets sets;
    fp4_timed_job timed_jobs[FP4_BATCH_JOBS];
    fp4_timer floor, writer; /* the second runs only under `chained` */
    int next_set;
    fp4_job *faulty; /* whose work caused an FP4_DEVICE_ERROR */
} fp4_bench;

/* There are FP4_TIMED_CASES cases. Free the bench even if this fails. */
fp4_status fp4_bench_create(fp4_bench *bench, fp4_arena *arena, fp4_case *cases,
                            fp4_protocol protocol, fp4_error *error);
void fp4_bench_free(fp4_bench *bench);

/* Completes the rows of up to FP4_BATCH_JOBS jobs; one that fails gets FP4_FAIL and no time. It
 * returns FP4_OK or FP4_DEVICE_ERROR, after which only the faulty job's row is complete. */
fp4_status fp4_bench_run(fp4_bench *bench, fp4_job *const *jobs, int count);

#endif
