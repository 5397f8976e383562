/* Showing the time that has passed, for long work that cannot count its steps. */
#ifndef FP4_SUPPORT_TICKER_H
#define FP4_SUPPORT_TICKER_H

#include <pthread.h>
#include <stdatomic.h>

#include "support/progress.h"

typedef struct fp4_ticker {
    fp4_progress progress;
    pthread_t thread;
    atomic_int is_running;
} fp4_ticker;

/* Shows `progress` from a thread of its own, or nothing if no thread can be started. Its unit says
 * what goes on, such as "still multiplying". Stop it before anything else is printed. */
void fp4_ticker_start(fp4_ticker *ticker, fp4_progress progress);
void fp4_ticker_stop(fp4_ticker *ticker);

#endif
