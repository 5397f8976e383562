/* A task's operands and output as files that the other commands read. */
#ifndef FP4_EXPERIMENTS_DATA_SAVE_H
#define FP4_EXPERIMENTS_DATA_SAVE_H

#include "experiments/data/inputs.h"

/* Writes c.npy and the prefixes a, b and b2 into the folder, which it creates; for mxfp4-mm, A is
 * a.npy. Batches are a leading dimension. What an earlier run left under those names goes. */
fp4_status fp4_inputs_save(const fp4_inputs *inputs, const void *output, const char *folder,
                           fp4_error *error);

#endif
