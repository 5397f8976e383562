#include "experiments/checkpoint/losses.h"

#include <stdlib.h>
#include <string.h>

void fp4_losses_add(fp4_losses *losses, const char *layer, const fp4_loss *loss) {
    losses->layers[losses->count++] = (fp4_layer_loss){layer, *loss};
    fp4_loss_add(&losses->total, loss);
}

static int worst_first(const void *left, const void *right) {
    const fp4_layer_loss *a = left, *b = right;
    double x = fp4_loss_relative(&a->loss), y = fp4_loss_relative(&b->loss);
    if (!a->loss.not_finite != !b->loss.not_finite)
        return a->loss.not_finite ? -1 : 1;
    return x != y ? (x < y) - (x > y) : strcmp(a->layer, b->layer);
}

void fp4_losses_rank(fp4_losses *losses) {
    qsort(losses->layers, (size_t)losses->count, sizeof *losses->layers, worst_first);
}
