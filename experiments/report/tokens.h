/* A grid's shapes as layers, each an N×K, against M, the number of tokens. */
#ifndef FP4_EXPERIMENTS_REPORT_TOKENS_H
#define FP4_EXPERIMENTS_REPORT_TOKENS_H

#include "experiments/report/grid.h"

enum { FP4_MAX_LAYERS = 24, FP4_MAX_TOKEN_COUNTS = 24 };

/* Both are in rising order. Past its limit, each is only noted. */
typedef struct fp4_token_axes {
    fp4_shape layers[FP4_MAX_LAYERS];       /* with M = 0 */
    fp4_shape tokens[FP4_MAX_TOKEN_COUNTS]; /* with only M */
    int layer_count, token_count, has_more_layers, has_more_tokens;
} fp4_token_axes;

fp4_token_axes fp4_token_axes_of(const fp4_selection *selection);

/* Whether the shapes are a sweep over M: three values or more for the average layer. */
int fp4_is_token_sweep(const fp4_selection *selection);

int fp4_is_of_layer(fp4_shape shape, fp4_shape layer);
fp4_line fp4_layer_label(fp4_shape layer); /* such as 2880×512 */

#endif
