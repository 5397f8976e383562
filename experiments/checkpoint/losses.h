/* The error of each layer of a checkpoint, and of them all. */
#ifndef FP4_EXPERIMENTS_CHECKPOINT_LOSSES_H
#define FP4_EXPERIMENTS_CHECKPOINT_LOSSES_H

#include "experiments/tensors/measure.h"

typedef struct fp4_layer_loss {
    const char *layer;
    fp4_loss loss;
} fp4_layer_loss;

typedef struct fp4_losses {
    fp4_layer_loss *layers; /* its maker gives it room */
    int64_t count;
    fp4_loss total;
} fp4_losses;

void fp4_losses_add(fp4_losses *losses, const char *layer, const fp4_loss *loss);

/* Layers with NaN or Inf first, then by falling relative error. */
void fp4_losses_rank(fp4_losses *losses);

#endif
