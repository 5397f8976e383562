/* A submission as a variant.
 *
 * A submission expects the default stream, and may return a tensor of its own, whose copy to the
 * harness's output must not be timed. So its plans name a proxy for the device, through which
 * the timer's work passes. */
#ifndef FP4_EXPERIMENTS_HARNESS_SUBMISSION_ADAPTER_H
#define FP4_EXPERIMENTS_HARNESS_SUBMISSION_ADAPTER_H

#include "experiments/harness/submission/host.h"
#include "kernels/variant.h"

typedef enum fp4_call_manner {
    FP4_CALL_ALONE,    /* on the default stream, between two waits, and then delivered */
    FP4_CALL_COLD,     /* on the default stream; the timer delivers it */
    FP4_CALL_RECORDED, /* on the graphs' stream, and never delivered */
    FP4_CALL_DELIVERED /* on the graphs' stream, with the copy behind it */
} fp4_call_manner;

/* It points into itself, so it must not be moved. */
typedef struct fp4_adapter {
    fp4_variant variant; /* first, so that a plan leads here */
    const fp4_host *host;
    fp4_loaded loaded;
    fp4_error obstacle; /* why it cannot run here at all; empty until the host says so */

    fp4_device *device;
    fp4_device proxy;
    fp4_runtime proxy_runtime;
    fp4_call_manner manner;
    fp4_call_report last_call;
    int is_warm; /* this plan has run on the graphs' stream */
} fp4_adapter;

/* Completes a zeroed adapter. `name` and `host` must outlive it. */
void fp4_adapter_init(fp4_adapter *adapter, const char *name, const fp4_host *host,
                      const fp4_loaded *loaded);

/* For a variant that is called in another way: the parts of its `plan` and `launch` that know of no
 * contest, and the wait after untimed work of the host's that ended with `status`. */
fp4_status fp4_adapter_plan(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_adapter_call(fp4_adapter *adapter, const fp4_tuple *tuple, fp4_error *error);
fp4_status fp4_adapter_settle(fp4_adapter *adapter, fp4_status status, fp4_error *error);

/* proxy.c: points `proxy` at the device. */
void fp4_adapter_attach(fp4_adapter *adapter, fp4_device *device);

/* Waits for the device, copies the last result to its output if need be, and waits again. */
fp4_status fp4_adapter_deliver(fp4_adapter *adapter, fp4_error *error);

#endif
