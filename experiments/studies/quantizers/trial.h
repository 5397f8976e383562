/* What the trials of `quantize` and `block_scales` share: buffers, rows and timing. */
#ifndef FP4_EXPERIMENTS_STUDIES_QUANTIZERS_TRIAL_H
#define FP4_EXPERIMENTS_STUDIES_QUANTIZERS_TRIAL_H

#include "experiments/harness/check/buffers.h"
#include "experiments/studies/quantizers/quantizers.h"
#include "experiments/studies/quantizers/values.h"
#include "support/pool.h"

/* A trial of one shape. */
typedef struct fp4_trial {
    fp4_arena arena;
    fp4_quantizer_results *results;
    int64_t rows, cols;
    int is_timed, is_sampling; /* the second: within fp4_trial_time */
    int sets; /* of buffers; calls rotate through them, so that the cache does not help */
    uint8_t poison;
    fp4_buffers values, copies, data, scales, tensor_scale, view;
    fp4_pool pool;
    /* For a user's function: the only recipe to try, uncalibrated; and who is told of each case. */
    const fp4_recipe *only;
    fp4_status (*observe)(const struct fp4_trial *trial, fp4_value_kind kind,
                          const fp4_quantizer_row *row, fp4_status status, fp4_error *error);
} fp4_trial;

/* Queues one call on a set of buffers. */
typedef fp4_status (*fp4_trial_call)(fp4_trial *trial, const void *context, int set,
                                     fp4_error *error);

/* How many sets of that size make a rotation. */
int fp4_trial_sets(const fp4_device *device, int64_t bytes);
void fp4_trial_free(fp4_trial *trial);
fp4_quantizer_machine fp4_trial_machine(const fp4_device *device);

/* The row that sums up this shape, or all small shapes. It is added if it is new. */
fp4_quantizer_row *fp4_trial_row(fp4_trial *trial, const char *operation, const char *tensor_scale,
                                 const char *layout);

/* Counts a case, which has failed if `status` is FP4_INVALID. Any other failure is returned. */
fp4_status fp4_trial_count(fp4_quantizer_row *row, fp4_status status, fp4_error *error);

/* Sizes buffers, one for each set, and poisons them and their guards. */
fp4_status fp4_trial_prepare(fp4_trial *trial, fp4_buffers *buffers, const char *name,
                             int64_t bytes, fp4_error *error);
/* The same, and gives each these bytes. */
fp4_status fp4_trial_upload(fp4_trial *trial, fp4_buffers *buffers, const char *name,
                            const void *host, int64_t bytes, fp4_error *error);

/* Downloads the last set's buffer, and verifies the guards of all. */
fp4_status fp4_trial_fetch(fp4_trial *trial, const fp4_buffers *buffers, const uint8_t **host,
                           fp4_error *error);

/* Times the call in turn with a copy of `values`. It leaves an output in every set. */
fp4_status fp4_trial_time(fp4_trial *trial, fp4_trial_call call, const void *context,
                          fp4_quantizer_row *row, fp4_error *error);

/* recipes.c and strides.c */
fp4_status fp4_try_recipes(fp4_trial *trial, fp4_value_kind kind, fp4_error *error);
fp4_status fp4_try_strides(fp4_trial *trial, fp4_extent extent, fp4_error *error);

#endif
