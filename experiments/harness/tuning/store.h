/* Keeping the winners of a search in a tuning table's file. The destination is that file, a folder
 * in which each device has a file, or NULL for FP4_DEFAULT_TUNING. */
#ifndef FP4_EXPERIMENTS_HARNESS_TUNING_STORE_H
#define FP4_EXPERIMENTS_HARNESS_TUNING_STORE_H

#include "experiments/harness/sweep/request.h"
#include "experiments/results/row.h"

#define FP4_DEFAULT_TUNING "tuning.csv"

typedef struct fp4_store_path {
    char text[FP4_MAX_PATH];
} fp4_store_path;

/* Fails if the destination cannot be written, is an input, or holds something other than a table.
 */
fp4_status fp4_store_probe(const char *destination, const char *const *inputs, fp4_error *error);

/* Adds or replaces the row's entry, and keeps the others. On success `*written` is the file. */
fp4_status fp4_store_winner(const char *destination, const fp4_row *row, fp4_store_path *written,
                            fp4_error *error);

#endif
