/* Spreading a loop over the CPU's cores. */
#ifndef FP4_SUPPORT_PARALLEL_H
#define FP4_SUPPORT_PARALLEL_H

#include <stdint.h>

#include "support/status.h"

FP4_BEGIN_C

/* `threads` if it is positive, else the number of cores this process may use. */
int fp4_thread_count(int threads);

/* `worker` is below fp4_thread_count(threads), and no two calls at one time share it. */
typedef void (*fp4_loop_body)(void *context, int64_t first, int64_t end, int worker);

/* Calls `body` on ranges of at most `grain` that cover [0, count), and returns when all are done.
 * It cannot fail: where no thread can be started, the caller does the work. */
void fp4_parallel_for(int64_t count, int64_t grain, int threads, fp4_loop_body body, void *context);

FP4_END_C
#endif
