/* NumPy's .npy files, versions 1 to 3. */
#ifndef FP4_EXPERIMENTS_TENSORS_NPY_H
#define FP4_EXPERIMENTS_TENSORS_NPY_H

#include "experiments/tensors/array.h"
#include "support/output.h"
#include "support/pool.h"

#define FP4_NPY_MAGIC "\x93NUMPY"

/* The array refers to `file`, or to a copy in `pool` if it was big-endian or in Fortran order. */
fp4_status fp4_npy_parse(fp4_pool *pool, fp4_mapping file, fp4_array *array, fp4_error *error);

/* The same from a path, which messages name. The array lasts until the pool is freed. */
fp4_status fp4_npy_read(fp4_pool *pool, const char *path, fp4_array *array, fp4_error *error);

/* The same for codes or scales: it fails unless each element is one byte. */
fp4_status fp4_npy_read_bytes(fp4_pool *pool, const char *path, fp4_array *array, fp4_error *error);

/* The same for int32 or int64, which the others refuse. */
fp4_status fp4_npy_read_integers(fp4_pool *pool, const char *path, fp4_array *array,
                                 fp4_error *error);

/* Adds the file to `outputs`. bf16 is stored as <u2, and one-byte types as |u1. */
fp4_status fp4_npy_write(fp4_outputs *outputs, const char *path, const fp4_array *array,
                         fp4_error *error);

/* All but the values, for a caller that streams them. */
void fp4_npy_write_header(FILE *stream, const fp4_array *array);

#endif
