#include "kernels/model/scheduler.h"

#include <stdlib.h>

#include "kernels/model/fibre.h"
#include "support/sizes.h"

typedef struct strand {
    const uint64_t *counter; /* that it waits for, or NULL */
    uint64_t seen;
    int has_returned;
    fp4_fibre fibre;
} strand;

struct fp4_scheduler {
    fp4_schedule schedule;
    fp4_fibre home;
    strand *running;
    int alive, is_stopped;
    strand strands[FP4_MAX_BLOCK_THREADS];
};

fp4_scheduler *fp4_scheduler_create(void) {
    return calloc(1, sizeof(fp4_scheduler));
}

void fp4_scheduler_destroy(fp4_scheduler *scheduler) {
    for (int i = 0; scheduler && i < FP4_MAX_BLOCK_THREADS; i++)
        fp4_fibre_free(&scheduler->strands[i].fibre);
    free(scheduler);
}

static void yield(fp4_scheduler *scheduler) {
    fp4_fibre_switch(&scheduler->running->fibre, &scheduler->home);
}

/* A fibre serves block after block, since starting one can cost a system call. */
static void serve(void *argument) {
    fp4_scheduler *scheduler = argument;
    strand *self = scheduler->running;
    for (;;) {
        scheduler->schedule.body(scheduler->schedule.context, (int)(self - scheduler->strands));
        self->has_returned = 1;
        scheduler->alive--;
        yield(scheduler);
    }
}

fp4_status fp4_scheduler_start(fp4_scheduler *scheduler, const fp4_schedule *schedule,
                               fp4_error *error) {
    if (schedule->threads < 1 || schedule->threads > FP4_MAX_BLOCK_THREADS || schedule->group < 1)
        return fp4_fail(error, FP4_INVALID, "a block has 1 to %d threads, not %d",
                        FP4_MAX_BLOCK_THREADS, schedule->threads);
    for (strand *one = scheduler->strands; one < scheduler->strands + schedule->threads; one++) {
        if (!one->has_returned && !fp4_fibre_start(&one->fibre, serve, scheduler))
            return fp4_fail(error, FP4_NO_MEMORY, "no memory for the stacks of a block");
        one->has_returned = 0;
        one->counter = NULL;
    }
    scheduler->schedule = *schedule;
    scheduler->alive = schedule->threads;
    scheduler->is_stopped = 0;
    return FP4_OK;
}

/* Gives a turn to each thread of the group that can take one, and counts them. */
static int sweep_group(fp4_scheduler *scheduler, int64_t group) {
    const fp4_schedule *schedule = &scheduler->schedule;
    int64_t end = fp4_min((group + 1) * schedule->group, schedule->threads);
    int turns = 0;
    for (int64_t i = group * schedule->group; i < end && !scheduler->is_stopped; i++) {
        strand *one = &scheduler->strands[i];
        if (one->has_returned || (one->counter && *one->counter == one->seen))
            continue;
        one->counter = NULL;
        scheduler->running = one;
        fp4_fibre_switch(&scheduler->home, &one->fibre);
        turns++;
    }
    return turns;
}

fp4_run_end fp4_scheduler_run(fp4_scheduler *scheduler) {
    const fp4_schedule *schedule = &scheduler->schedule;
    int64_t groups = fp4_divide_up(schedule->threads, schedule->group);
    int64_t first = (int64_t)(schedule->order / 2 % (uint64_t)groups);
    for (int has_moved = 1; has_moved && scheduler->alive;) {
        has_moved = 0;
        for (int64_t i = 0; i < groups; i++) {
            int64_t group = (first + (schedule->order % 2 ? groups - 1 - i : i)) % groups;
            while (sweep_group(scheduler, group))
                has_moved = 1;
        }
    }
    if (scheduler->is_stopped)
        return FP4_RUN_STOPPED;
    return scheduler->alive ? FP4_RUN_STUCK : FP4_RUN_DONE;
}

fp4_span fp4_scheduler_stack(const fp4_scheduler *scheduler, int thread) {
    return (fp4_span){scheduler->strands[thread].fibre.stack, FP4_FIBRE_STACK_BYTES};
}

void fp4_scheduler_wait(fp4_scheduler *scheduler, const uint64_t *counter) {
    scheduler->running->counter = counter;
    scheduler->running->seen = *counter;
    yield(scheduler);
}

void fp4_scheduler_stop(fp4_scheduler *scheduler) {
    scheduler->is_stopped = 1;
    yield(scheduler);
}
