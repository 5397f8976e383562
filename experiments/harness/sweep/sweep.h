/* A sweep: every selected variant and configuration on every shape and kind of data. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_SWEEP_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_SWEEP_H

#include "experiments/harness/check/job.h"
#include "experiments/harness/sweep/request.h"
#include "experiments/harness/sweep/trials.h"
#include "experiments/harness/sweep/variant_list.h"
#include "support/line.h"

typedef enum fp4_event_kind {
    FP4_EVENT_NOTICE, /* `text`: a device that was found or is missing, or a warning */
    FP4_EVENT_START,  /* `extent`; once, before the first row */
    FP4_EVENT_ROW,    /* `outcome` */
    FP4_EVENT_TICK,   /* time passes */
    FP4_EVENT_END     /* `status` and `text`; only from a worker to its supervisor */
} fp4_event_kind;

typedef struct fp4_sweep_extent {
    int64_t rows;
    int variant_width, shape_width; /* of the longest names */
} fp4_sweep_extent;

/* Plain data, so that it can cross a pipe. */
typedef struct fp4_event {
    fp4_event_kind kind;
    fp4_status status;
    fp4_sweep_extent extent;
    union {
        fp4_outcome outcome; /* first, so that an initializer zeroes it all */
        fp4_error text;
    };
} fp4_event;

/* A failure from `notify` ends the sweep with that status. */
typedef struct fp4_observer {
    fp4_status (*notify)(void *context, const fp4_event *event, fp4_error *error);
    void *context;
} fp4_observer;

/* A request and how far it has come. Zeroed, nothing is done. */
typedef struct fp4_sweep {
    fp4_request request;
    fp4_job_state progress;
    uint8_t done[FP4_MAX_ROWS]; /* rows that an earlier worker reported */
    int saved_failures, probing_calls;
    fp4_trials trials; /* of the shape that is being tuned */
} fp4_sweep;

typedef struct fp4_stage fp4_stage;

/* What is done with the variants of one shape and target: fp4_stage_run, or under a request's
 * `budget`, fp4_stage_tune. */
typedef fp4_status (*fp4_stage_work)(const fp4_stage *stage, fp4_error *error);
fp4_status fp4_stage_run(const fp4_stage *stage, fp4_error *error);

/* Runs the rows that are not done, in this process. A kernel that fails costs its row and is no
 * error, except that FP4_DEVICE_ERROR follows the row of one that made the device unusable. */
fp4_status fp4_sweep_run(fp4_sweep *sweep, const fp4_variant_list *known, fp4_stage_work work,
                         const fp4_observer *observer, fp4_error *error);

/* This build's variants and the request's plugins. */
fp4_status fp4_variant_list_installed(fp4_variant_list *known, const fp4_request *request,
                                      fp4_error *error);

typedef struct fp4_folder {
    char text[FP4_MAX_PATH + 256];
} fp4_folder;

/* Where the case of a failed row is saved. */
fp4_folder fp4_failure_folder(const fp4_request *request, const fp4_outcome *outcome);

/* One line about a device, such as "hopper: NVIDIA H100, 132 units, ...". */
fp4_line fp4_describe_device(const fp4_device *device);

#endif
