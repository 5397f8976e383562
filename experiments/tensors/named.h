/* Taking a tensor from a catalog by the NAME of FILE:NAME. */
#ifndef FP4_EXPERIMENTS_TENSORS_NAMED_H
#define FP4_EXPERIMENTS_TENSORS_NAMED_H

#include "experiments/tensors/catalog.h"
#include "experiments/tensors/tensor.h"

/* What the names of all the tensors that `name` needs start with. NULL means no memory. */
const char *fp4_named_start(fp4_pool *pool, const char *name, fp4_error *error);

/* With a NULL name, it takes the catalog's only X or Q. Messages do not repeat the name. */
fp4_status fp4_named_load(fp4_pool *pool, const fp4_catalog *catalog, const char *name,
                          const fp4_load_options *options, fp4_tensor *tensor, fp4_error *error);

/* An array of floats as an X. */
fp4_status fp4_floats_load(const fp4_array *array, const fp4_load_options *options,
                           fp4_tensor *tensor, fp4_error *error);

#endif
