/* Planting a fault in a real kernel: its instructions pass through the test on their way to the
 * model, and `check` judges what comes of it. */
#ifndef FP4_TESTS_KERNELS_BLACKWELL_SABOTEUR_H
#define FP4_TESTS_KERNELS_BLACKWELL_SABOTEUR_H

#include "experiments/results/row.h"
#include "kernels/blackwell/model/interface.h"

/* May change the instruction. Returning 0 leaves it out. Blocks call it from several threads. */
typedef int (*sabotage)(fp4_sm_op *op, const fp4_lane *lane);

/* The row of one variant on `wide` data. `settings` is as for --config, or NULL. */
fp4_row check_sabotaged(const char *variant, const char *shape, const char *settings,
                        sabotage plant);

#endif
