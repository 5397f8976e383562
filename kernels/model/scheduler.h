/* Runs the threads of one GPU block as fibres. It knows no instruction set: a model builds its
 * barriers and collectives from one primitive, waiting for a counter to move. */
#ifndef FP4_KERNELS_MODEL_SCHEDULER_H
#define FP4_KERNELS_MODEL_SCHEDULER_H

#include <stdint.h>

#include "kernels/runtime.h"

enum { FP4_MAX_BLOCK_THREADS = 1024 };

typedef struct fp4_scheduler fp4_scheduler;

typedef struct fp4_schedule {
    void (*body)(void *context, int thread);
    void *context;
    int threads;
    int group;      /* threads to a wavefront or warp. A group runs until all of it waits */
    uint64_t order; /* of the groups. An odd one is the reverse of the even one before it */
} fp4_schedule;

typedef enum fp4_run_end {
    FP4_RUN_DONE,
    FP4_RUN_STUCK,  /* all that have not returned wait. After moving a counter, run again */
    FP4_RUN_STOPPED /* by fp4_scheduler_stop */
} fp4_run_end;

fp4_scheduler *fp4_scheduler_create(void); /* NULL without memory */
void fp4_scheduler_destroy(fp4_scheduler *scheduler);

/* Drops any earlier block, and readies this one. */
fp4_status fp4_scheduler_start(fp4_scheduler *scheduler, const fp4_schedule *schedule,
                               fp4_error *error);
fp4_run_end fp4_scheduler_run(fp4_scheduler *scheduler);
fp4_span fp4_scheduler_stack(const fp4_scheduler *scheduler, int thread);

/* For the running thread. The first returns once the counter has changed; the second never. */
void fp4_scheduler_wait(fp4_scheduler *scheduler, const uint64_t *counter);
void fp4_scheduler_stop(fp4_scheduler *scheduler);

#endif
