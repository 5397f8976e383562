/* The runs that give one plan its verdict on one case. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_CHECK_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_CHECK_H

#include "experiments/harness/check/buffer_sets.h"
#include "experiments/harness/check/job.h"

/* The memory that all checks of one case share. Zeroed, it is empty. */
typedef struct fp4_checker {
    fp4_buffer_sets sets;
    fp4_scratch scratch;
    fp4_buffers sources[FP4_MAX_SPANS]; /* what the late predecessor copies */
    uint16_t *output;                   /* of the last check's first run */
    int has_output;                     /* whether that check got so far */
    int is_explained; /* whether its runs failed it, before the output was judged */
} fp4_checker;

/* Free the checker even if this fails. */
fp4_status fp4_checker_create(fp4_checker *checker, fp4_arena *arena, fp4_case *test,
                              fp4_error *error);
void fp4_checker_free(fp4_checker *checker);

/* Merges the verdict into the job's row. Any failure, the kernel's or the device's, is returned
 * with its reason. */
fp4_status fp4_check(fp4_checker *checker, fp4_job *job, fp4_error *error);

#endif
