/* A call's inputs and output as files that the other commands read. */
#ifndef FP4_EXPERIMENTS_HARNESS_DATA_SAVE_H
#define FP4_EXPERIMENTS_HARNESS_DATA_SAVE_H

#include "experiments/harness/data/inputs.h"
#include "experiments/tensors/array.h"

/* The .npy files of one case. */
typedef struct fp4_saved_case {
    int count;
    struct {
        char name[48];
        fp4_array array;
    } files[4 * FP4_MAX_BUFFERS];
} fp4_saved_case;

/* An array without values stands for a file that must not be there. A name's first array stays. */
void fp4_saved_case_add(fp4_saved_case *saved, const char *name, fp4_array array);

/* Writes each buffer that has a file into the folder, which it creates. Batches are a leading
 * dimension. What a case of any problem left there goes. It refuses to lose any other file, or
 * one of `read` (as in protect.h). */
fp4_status fp4_inputs_save(const fp4_inputs *inputs, const void *output, const char *folder,
                           const char *const *read, fp4_error *error);

#endif
