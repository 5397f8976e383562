/* A sweep in a process of its own, so that a crash, a hang or a device fault costs one row. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_WORKER_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_WORKER_H

#include "experiments/harness/sweep/sweep.h"

#define FP4_MAX_WORKER_WORDS 8

/* Runs `COMMAND MEMORY PIPE` until every row is reported, and opens no device itself. `command`
 * ends with NULL; without one it is this program's `worker`. A step of a kernel may take
 * `timeout_seconds`; work on the host gets much longer. */
fp4_status fp4_sweep_supervise(const fp4_request *request, const char *const *command,
                               double timeout_seconds, const fp4_observer *observer,
                               fp4_error *error);

/* Runs a sweep in this process. */
typedef fp4_status (*fp4_sweeper)(const void *context, fp4_sweep *sweep,
                                  const fp4_observer *observer, fp4_error *error);

/* What that program does with the two file descriptors: an fp4_sweep to map, and a pipe for
 * events. It takes over the process's signals and standard output. */
fp4_status fp4_worker_serve(int memory, int events, fp4_sweeper sweeper, const void *context,
                            fp4_error *error);

#endif
