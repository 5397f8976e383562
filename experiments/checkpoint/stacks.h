/* Some models store a layer's experts as two stacks: gate_up_proj [E, 2I, H], gate first, and
 * down_proj [E, H, I]. Their quantized checkpoints name each expert's three matrices instead. */
#ifndef FP4_EXPERIMENTS_CHECKPOINT_STACKS_H
#define FP4_EXPERIMENTS_CHECKPOINT_STACKS_H

#include "experiments/tensors/catalog.h"

/* Replaces each such pair of float tensors by views of its matrices, such as
 * LAYER.experts.7.up_proj.weight. Transposed stacks stay, as do those of less than a block. */
fp4_status fp4_stacks_split(fp4_pool *pool, fp4_catalog *catalog, fp4_error *error);

/* Whether some layer's experts have those names. */
int fp4_has_split_stacks(const fp4_catalog *catalog);

#endif
