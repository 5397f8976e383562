/* The wavefront model on memory that it did not allocate, such as PyTorch's tensors. */
#ifndef FP4_KERNELS_CDNA4_MODEL_BORROWING_H
#define FP4_KERNELS_CDNA4_MODEL_BORROWING_H

#include "kernels/model/lane.h"

/* All the global memory of one launch. python/fp4lab/submission/_hip/ mirrors it. */
typedef struct fp4_wave_loan {
    int64_t count;
    const fp4_span *spans;
    const char *const *names; /* for faults */
    int64_t slack;            /* how many bytes around a span may be read too */
} fp4_wave_loan;

/* The caller closes the device with fp4_model_close, and frees it. */
fp4_status fp4_wave_open_borrower(fp4_device **device, fp4_error *error);

/* Returns once the launch has ended, with its fault. */
fp4_status fp4_wave_run_borrowing(fp4_device *device, const fp4_model_launch *launch,
                                  const fp4_wave_loan *loan, fp4_error *error);

#endif
