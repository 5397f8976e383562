/* The accuracy experiment: the error of each recipe on normal, heavy-tailed and real weights. */
#ifndef FP4_EXPERIMENTS_STUDIES_ACCURACY_ACCURACY_H
#define FP4_EXPERIMENTS_STUDIES_ACCURACY_ACCURACY_H

#include "reference/quantize.h"
#include "support/progress.h"

#define FP4_MAX_ACCURACY_SETS 4

/* Where a folder of results keeps the experiment's file. */
#define FP4_ACCURACY_FILE "accuracy/accuracy.csv"

typedef struct fp4_accuracy_set {
    char data[64];   /* a short name */
    char source[96]; /* what the values are */
    uint64_t elements;
    double relative_rms[FP4_RECIPE_COUNT];
    double flushed[FP4_RECIPE_COUNT]; /* the share of values that became zero */
} fp4_accuracy_set;

/* Zeroed, it is empty. */
typedef struct fp4_accuracy {
    fp4_accuracy_set sets[FP4_MAX_ACCURACY_SETS];
    int count;
} fp4_accuracy;

/* Adds normal and heavy-tailed bf16 values. */
fp4_status fp4_accuracy_add_random(fp4_accuracy *accuracy, uint64_t seed, fp4_error *error);

/* Adds an X, or all float matrices of a checkpoint whose K is a multiple of 32. Each is quantized
 * alone, and counts by its number of elements whatever its magnitude. `progress`, which may be
 * NULL, counts a pass for each matrix and recipe. */
fp4_status fp4_accuracy_add_weights(fp4_accuracy *accuracy, const char *name, const char *label,
                                    fp4_progress *progress, fp4_error *error);

/* The recipes in the order of tables and figures: MXFP4, then NVFP4. */
fp4_recipe fp4_accuracy_recipe(int line);

fp4_status fp4_accuracy_write(const char *path, const fp4_accuracy *accuracy, fp4_error *error);
fp4_status fp4_accuracy_read(const char *path, fp4_accuracy *accuracy, fp4_error *error);

/* Reads the FP4_ACCURACY_FILE of a folder of results. Where there is none, it changes nothing. */
fp4_status fp4_accuracy_read_in(const char *folder, fp4_accuracy *accuracy, fp4_error *error);

#endif
