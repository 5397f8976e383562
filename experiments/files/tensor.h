/* Loading a float tensor X or a quantized tensor Q by its name on the command line:
 *
 *     x.npy        FILE:NAME (safetensors, an index or its directory, GGUF)        PREFIX
 *
 * Any of them may end in [i], which picks one matrix of a stack. */
#ifndef FP4_EXPERIMENTS_FILES_TENSOR_H
#define FP4_EXPERIMENTS_FILES_TENSOR_H

#include "experiments/files/array.h"
#include "experiments/files/pool.h"
#include "reference/quantize.h"

/* What the files cannot say. Zeroed, they are plain and the shapes tell the format. */
typedef struct fp4_load_options {
    int format_given;
    fp4_format format;
    int layouts; /* the bit 1 << layout for each shuffled layout that Q is in */
} fp4_load_options;

/* A view that lasts as long as its pool. It has at least one element. */
typedef struct fp4_tensor {
    const char *name; /* as given, for messages */
    int quantized;
    fp4_floats floats; /* X, with its leading dimensions as rows */
    fp4_matrix matrix; /* Q likewise, plain and packed however it was stored */
    fp4_array stored;  /* the shape in elements, and the stored type; no values */
    /* Q's convention, such as "gpt-oss". */
    const char *convention;
    /* Where each matrix of a stack has a tensor scale of its own, else NULL. fp4_tensor_slice
     * applies them; `matrix` has the first. */
    const float *stack_scales;
} fp4_tensor;

/* `options` may be NULL. 16-bit integers are taken as bf16. Messages name the file. */
fp4_status fp4_tensor_load(fp4_pool *pool, const char *name, const fp4_load_options *options,
                           fp4_tensor *tensor, fp4_error *error);

/* The same, but it refuses a stack of several matrices. A vector is one row. */
fp4_status fp4_tensor_load_matrix(fp4_pool *pool, const char *name, const fp4_load_options *options,
                                  fp4_tensor *tensor, fp4_error *error);

/* Makes a Q of an X, as fp4_quantize does. `floats` stays as it was. */
fp4_status fp4_tensor_quantize(fp4_pool *pool, fp4_tensor *tensor, fp4_recipe recipe,
                               const float *calibrated, int threads, fp4_error *error);

/* Up to `count` elements of Q from element `first` in C order, as one row. It is shorter where the
 * tensor or its tensor scale ends. Both numbers are multiples of the block. */
fp4_matrix fp4_tensor_slice(const fp4_tensor *tensor, int64_t first, int64_t count);

/* Dequantizes such a range of Q, in full. */
fp4_status fp4_tensor_dequantize(const fp4_tensor *tensor, int64_t first, int64_t count,
                                 fp4_dtype type, void *values, int threads, fp4_error *error);

/* Parse the values of --format, and of a layout option: layouts separated by commas, where
 * "aiter" stands for both of aiter's. */
fp4_status fp4_load_options_format(fp4_load_options *options, const char *text, fp4_error *error);
fp4_status fp4_load_options_layouts(fp4_load_options *options, const char *text, fp4_error *error);

#endif
