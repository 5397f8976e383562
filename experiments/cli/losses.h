/* Printing what quantizing lost, of a tensor and of a checkpoint. */
#ifndef FP4_EXPERIMENTS_CLI_LOSSES_H
#define FP4_EXPERIMENTS_CLI_LOSSES_H

#include "experiments/checkpoint/losses.h"

void fp4_print_loss(const fp4_loss *loss);

/* The total, then the first `most` layers. */
void fp4_print_losses(const fp4_losses *losses, int64_t most);

#endif
