/* Printing a comparison. */
#ifndef FP4_EXPERIMENTS_CLI_COMPARISON_H
#define FP4_EXPERIMENTS_CLI_COMPARISON_H

#include "experiments/tensors/measure.h"

/* Returns whether the tensors differ. */
int fp4_print_comparison(const fp4_tensor_comparison *comparison);

#endif
