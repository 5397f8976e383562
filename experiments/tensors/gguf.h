/* GGUF files, versions 2 and 3, little-endian. */
#ifndef FP4_EXPERIMENTS_TENSORS_GGUF_H
#define FP4_EXPERIMENTS_TENSORS_GGUF_H

#include "experiments/tensors/catalog.h"

#define FP4_GGUF_MAGIC "GGUF"

/* Shapes come out slowest dimension first, as in NumPy. */
fp4_status fp4_gguf_parse(fp4_pool *pool, fp4_mapping file, fp4_catalog *catalog, fp4_error *error);

/* Separates an FP4 tensor's blocks into plain codes and scales, sized as in fp4_matrix. */
void fp4_gguf_split(const fp4_array *blocks, uint8_t *data, uint8_t *scales);

#endif
