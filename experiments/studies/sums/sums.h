/* Telling from a kernel's output how a card's matrix instructions add. */
#ifndef FP4_EXPERIMENTS_STUDIES_SUMS_SUMS_H
#define FP4_EXPERIMENTS_STUDIES_SUMS_SUMS_H

#include "reference/matrix.h"

enum { FP4_PROBE_ROWS = 64, FP4_PROBE_K = 256 };

/* A and B, whose second half of K cancels the first. Every exact sum is 0, so that even a 16-bit
 * output shows what the f32 accumulator lost. `product` points into the struct. */
typedef struct fp4_sums_probe {
    uint8_t data[2][FP4_PROBE_ROWS][FP4_PROBE_K / 2];
    uint8_t scales[2][FP4_PROBE_ROWS * FP4_PROBE_K / 16];
    fp4_product product;
} fp4_sums_probe;

void fp4_sums_probe_init(fp4_sums_probe *probe, fp4_format format);

/* One output of a kernel that takes K ascending in one accumulator, without tensor scales. */
typedef struct fp4_sums_model {
    const char *name;
    float (*at)(const fp4_product *product, int64_t row, int64_t col);
} fp4_sums_model;

extern const fp4_sums_model fp4_sums_models[]; /* ends with a NULL name */

/* How many outputs of `got`, which is in the product's out_type, have the model's bits. */
int64_t fp4_sums_predicted(const fp4_sums_model *model, const fp4_product *product,
                           const void *got);

#endif
