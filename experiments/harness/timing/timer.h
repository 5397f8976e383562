/* Timing one plan, or the read floor, on the buffer sets. */
#ifndef FP4_EXPERIMENTS_HARNESS_TIMING_TIMER_H
#define FP4_EXPERIMENTS_HARNESS_TIMING_TIMER_H

#include "experiments/harness/check/buffer_sets.h"
#include "experiments/harness/timing/samples.h"

typedef enum fp4_protocol { FP4_STREAM, FP4_SINGLE, FP4_CHAINED, FP4_PROTOCOL_COUNT } fp4_protocol;

const char *fp4_protocol_name(fp4_protocol protocol);
fp4_status fp4_protocol_find(const char *name, fp4_protocol *protocol, fp4_error *error);

/* How many sets of operands the protocol rotates through. */
int fp4_protocol_sets(fp4_protocol protocol, const fp4_device *device,
                      const fp4_instance *instance);

/* The time that the device's datasheet allows no call to beat; 0 if that is unknown. */
double fp4_protocol_limit_us(fp4_protocol protocol, const fp4_device *device,
                             const fp4_instance *instance);

/* A graph points at its timer, which therefore must not be moved. */
typedef struct fp4_timer {
    fp4_protocol protocol;
    const fp4_buffer_sets *sets;
    const fp4_scratch *scratch; /* NULL for the read floor, and for the writer alone */
    int only_writes;
    int first, calls; /* a sample makes `calls` calls, from set `first` on */
    void *graph;      /* only where every sample makes the same calls */
    fp4_samples samples;
} fp4_timer;

/* Chooses the length of a sample, and warms up. Stop the timer even if this fails. */
fp4_status fp4_timer_start(fp4_timer *timer, fp4_protocol protocol, const fp4_buffer_sets *sets,
                           const fp4_scratch *scratch, fp4_error *error);

/* The same for the writer that precedes each call under `chained`, without any call. */
fp4_status fp4_timer_start_writer(fp4_timer *timer, const fp4_buffer_sets *sets, fp4_error *error);
void fp4_timer_stop(fp4_timer *timer);

/* Makes the calls of one sample and gives the time of each. A kernel too slow to visit all sets in
 * a sample starts at `*next_set`, which all timers share so that it finds that set cold. */
fp4_status fp4_timer_run(fp4_timer *timer, int *next_set, double *microseconds, fp4_error *error);

#endif
