/* A submission as a variant.
 *
 * A submission expects the default stream, and may return a tensor of its own, whose copy to the
 * harness's output must not be timed. So its plans name a stand-in for the device, through which
 * the timer's work passes. */
#ifndef FP4_EXPERIMENTS_SUBMISSION_GUEST_H
#define FP4_EXPERIMENTS_SUBMISSION_GUEST_H

#include "experiments/submission/host.h"
#include "kernels/variant.h"

typedef enum fp4_call_manner {
    FP4_CALL_ALONE,    /* on the default stream, between two waits, and then delivered */
    FP4_CALL_COLD,     /* on the default stream; the timer delivers it */
    FP4_CALL_RECORDED, /* on the graphs' stream, and never delivered */
    FP4_CALL_DELIVERED /* on the graphs' stream, with the copy behind it */
} fp4_call_manner;

/* It points into itself, so it must not be moved. */
typedef struct fp4_guest {
    fp4_variant variant; /* first, so that a plan leads here */
    const fp4_host *host;
    fp4_loaded loaded;
    fp4_error obstacle; /* why it cannot run here at all; empty until the host says so */

    fp4_device *device;
    fp4_device stand_in;
    fp4_runtime stand_in_runtime;
    fp4_call_manner manner;
    int is_elsewhere; /* the last call's result */
    int is_warm;      /* this plan has run on the graphs' stream */
} fp4_guest;

/* Completes a zeroed guest. `name` and `host` must outlive it. */
void fp4_guest_init(fp4_guest *guest, const char *name, const fp4_host *host,
                    const fp4_loaded *loaded);

/* stand_in.c: points `stand_in` at the device. */
void fp4_guest_stand_in(fp4_guest *guest, fp4_device *device);

/* Waits for the device, copies the last result to its output if need be, and waits again. */
fp4_status fp4_guest_deliver(fp4_guest *guest, fp4_error *error);

#endif
