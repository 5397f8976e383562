/* How each producer names and stores an FP4 layer. */
#ifndef FP4_EXPERIMENTS_TENSORS_CONVENTIONS_H
#define FP4_EXPERIMENTS_TENSORS_CONVENTIONS_H

#include "experiments/tensors/catalog.h"
#include "experiments/tensors/tensor.h"

enum { FP4_ONLY_MXFP4 = 1 << FP4_MXFP4, FP4_ONLY_NVFP4 = 1 << FP4_NVFP4 };
enum { FP4_EITHER_FORMAT = FP4_ONLY_MXFP4 | FP4_ONLY_NVFP4 };

/* What follows a layer's name in the names of its tensors, and what they hold. */
typedef struct fp4_layer_names {
    const char *codes, *scales;
    const char *tensor_scale; /* or NULL */
    fp4_scaling scaling;
    int is_scale_optional;     /* else NVFP4 always has that tensor scale */
    const char *code_types[2]; /* as safetensors spells them */
    int formats;
    int blocks_apart; /* the codes' shape ends in [K/32, 16] */
} fp4_layer_names;

typedef struct fp4_convention {
    const char *name;
    const fp4_layer_names *names;
    int marks; /* that the codes must have */
    /* As in fp4_load_options. Two orders of nibbles, or two layouts, mean that it may be either. */
    int layouts;
} fp4_convention;

/* The first that fits a layer is its convention. A NULL name ends them. */
extern const fp4_convention fp4_conventions[];

/* Those that are written. */
extern const fp4_layer_names fp4_modelopt_names, fp4_compressed_tensors_names;

/* Tensors that change a layer's values. One that its convention does not apply makes it unreadable,
 * unless it is all zeros. NULL ends them. */
extern const char *const fp4_value_changing_suffixes[];

#define FP4_COMFY_SUFFIX ".comfy_quant"

/* `name` without the suffix of any convention's codes. NULL, with a message, means no memory. */
const char *fp4_layer_name(fp4_pool *pool, const char *name, fp4_error *error);

/* Whether `entry`, which may be NULL, has a type that these codes are stored as. */
int fp4_holds_codes(const fp4_layer_names *names, const fp4_entry *entry);

#endif
