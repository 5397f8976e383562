/* Whole arrays of bytes to and from the shuffled layouts, in the shapes that upstream gives them.
 */
#ifndef FP4_EXPERIMENTS_TENSORS_SHUFFLE_H
#define FP4_EXPERIMENTS_TENSORS_SHUFFLE_H

#include "experiments/tensors/array.h"
#include "reference/layouts.h"
#include "support/pool.h"

/* `plain` is [R, C] or [R, C, L]. Padding is 0. */
fp4_status fp4_array_shuffle(fp4_pool *pool, fp4_layout layout, const fp4_array *plain,
                             fp4_array *shuffled, fp4_error *error);

/* `plain` comes with its shape, and gets its values. Only the size of `shuffled` matters. */
fp4_status fp4_array_unshuffle(fp4_pool *pool, fp4_layout layout, const fp4_array *shuffled,
                               fp4_array *plain, fp4_error *error);

#endif
