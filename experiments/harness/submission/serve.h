/* The worker's side of a sweep with a submission in it. */
#ifndef FP4_EXPERIMENTS_HARNESS_SUBMISSION_SERVE_H
#define FP4_EXPERIMENTS_HARNESS_SUBMISSION_SERVE_H

#include "experiments/harness/submission/host.h"
#include "experiments/harness/sweep/sweep.h"

/* Loads the request's submission, and runs the sweep with it as the only plugin. The sweep ends,
 * with the reason, as soon as the host finds that the submission cannot run here. */
fp4_status fp4_submission_run(fp4_sweep *sweep, const fp4_host *host,
                              const fp4_runtime *const *runtimes,
                              const fp4_variant *const *variants, const fp4_observer *observer,
                              fp4_error *error);

/* fp4_worker_serve for that, with this build's variants. */
fp4_status fp4_submission_serve(int memory, int events, const fp4_host *host, fp4_error *error);

#endif
