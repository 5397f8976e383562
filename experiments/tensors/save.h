/* Writing a tensor under its name on the command line. FILE.safetensors:NAME replaces the tensors
 * of NAME and keeps the file's others; without NAME, the name is "tensor". */
#ifndef FP4_EXPERIMENTS_TENSORS_SAVE_H
#define FP4_EXPERIMENTS_TENSORS_SAVE_H

#include "experiments/tensors/conventions.h"
#include "support/output.h"

/* Starts an array of floats or bytes, whose values the caller then writes to `stream`. Any name but
 * a safetensors one is the path of a .npy file. */
fp4_status fp4_save_begin(fp4_outputs *outputs, const char *name, const fp4_array *array,
                          FILE **stream, fp4_error *error);

/* The same with the values. */
fp4_status fp4_save_array(fp4_outputs *outputs, const char *name, const fp4_array *array,
                          fp4_error *error);

/* The values of a Q, in its shape, a piece at a time. */
fp4_status fp4_save_dequantized(fp4_outputs *outputs, const char *name, const fp4_tensor *tensor,
                                fp4_dtype type, fp4_error *error);

/* Any name but a safetensors one is a prefix, all of whose files are replaced. */
fp4_status fp4_save_quantized(fp4_outputs *outputs, const char *name, const fp4_matrix *matrix,
                              fp4_error *error);

/* The safetensors entries of a Q, which point into `matrix`. The widest type comes first, so that
 * they stay aligned. Loaders of NVFP4 expect a tensor scale, so a matrix without one gets 1. */
enum { FP4_MOST_LAYER_ENTRIES = 3 };
fp4_status fp4_layer_entries(fp4_pool *pool, const fp4_layer_names *names, const char *layer,
                             const fp4_matrix *matrix, fp4_entry *entries, int *count,
                             fp4_error *error);

#endif
