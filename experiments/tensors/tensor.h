/* Loading a float tensor X or a quantized tensor Q by its name on the command line:
 *
 *     x.npy        FILE:NAME (safetensors, an index or its directory, GGUF)        PREFIX
 *
 * NAME may be codes=A,scales=B[,global=C|,divisor=C]. In a NAME, * counts from 0 and stacks what it
 * finds, and {a,b} joins rows. Any of them may end in [i], which picks one matrix of a stack. */
#ifndef FP4_EXPERIMENTS_TENSORS_TENSOR_H
#define FP4_EXPERIMENTS_TENSORS_TENSOR_H

#include "experiments/tensors/array.h"
#include "reference/layouts.h"
#include "reference/quantize.h"
#include "support/pool.h"

/* How Q is stored: the bit 1 << layout for each shuffled layout, and these. */
enum {
    FP4_PLAIN_SCALES = 1 << FP4_LAYOUT_COUNT,
    FP4_LOW_FIRST = 2 << FP4_LAYOUT_COUNT, /* the nibble that holds the even element */
    FP4_HIGH_FIRST = 4 << FP4_LAYOUT_COUNT,
    FP4_SCALE_LAYOUTS = (FP4_LOW_FIRST - 1) & ~(1 << FP4_AITER_WEIGHT),
    FP4_NIBBLE_ORDERS = FP4_LOW_FIRST | FP4_HIGH_FIRST
};

/* What the files cannot say. Zeroed, the convention gives the layout and the shapes the format. */
typedef struct fp4_load_options {
    int format_given;
    fp4_format format;
    int layouts; /* the bits above */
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
    int layouts; /* how Q was stored, as in fp4_load_options */
    /* NULL, or [matrices, bands] tensor scales, of which `matrix` has the first. The bands of a
     * matrix are equal runs of its rows, such as gate and up. fp4_tensor_slice applies them. */
    const float *stack_scales;
    int64_t bands;
} fp4_tensor;

/* `options` may be NULL. 16-bit integers are taken as bf16. Messages name the file. */
fp4_status fp4_tensor_load(fp4_pool *pool, const char *name, const fp4_load_options *options,
                           fp4_tensor *tensor, fp4_error *error);

/* The same, but it refuses several matrices, or several tensor scales. A vector is one row. */
fp4_status fp4_tensor_load_matrix(fp4_pool *pool, const char *name, const fp4_load_options *options,
                                  fp4_tensor *tensor, fp4_error *error);

/* Makes a Q of an X, as fp4_quantize does. `floats` stays as it was. */
fp4_status fp4_tensor_quantize(fp4_pool *pool, fp4_tensor *tensor, fp4_recipe recipe,
                               const float *calibrated, int threads, fp4_error *error);

/* Of a row of `matrix`. */
fp4_tensor_scale fp4_tensor_scale_at(const fp4_tensor *tensor, int64_t row);

/* Up to `count` elements of Q from element `first` in C order, as one row. It is shorter where the
 * tensor or its tensor scale ends. Both numbers are multiples of the block. */
fp4_matrix fp4_tensor_slice(const fp4_tensor *tensor, int64_t first, int64_t count);

/* Dequantizes such a range of Q, in full. */
fp4_status fp4_tensor_dequantize(const fp4_tensor *tensor, int64_t first, int64_t count,
                                 fp4_dtype type, void *values, int threads, fp4_error *error);

/* Parse the values of --format, and of a layout option: layouts, "aiter" for both of aiter's,
 * "plain", "low-first" and "high-first", separated by commas. */
fp4_status fp4_load_options_format(fp4_load_options *options, const char *text, fp4_error *error);
fp4_status fp4_load_options_layouts(fp4_load_options *options, const char *text, fp4_error *error);

#endif
