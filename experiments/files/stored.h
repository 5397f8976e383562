/* The arrays that make up one quantized tensor in a file or under a prefix, and the conventions by
 * which producers name them. */
#ifndef FP4_EXPERIMENTS_FILES_STORED_H
#define FP4_EXPERIMENTS_FILES_STORED_H

#include "experiments/files/catalog.h"
#include "experiments/files/tensor.h"

typedef struct fp4_stored {
    const char *convention;
    fp4_array codes;
    fp4_array scales; /* unused for GGUF, where `codes` holds them too */
    fp4_array tensor_scale;
    fp4_scaling scaling;
    int formats; /* the bit 1 << format for each format that it may have */
} fp4_stored;

/* What follows a layer's name in the names of its tensors. */
typedef struct fp4_convention {
    const char *name;
    const char *codes, *scales, *tensor_scale;
    fp4_scaling scaling;
    int formats;
    int blocks_apart; /* the codes' shape ends in [K/32, 16] */
} fp4_convention;

enum { FP4_MODELOPT, FP4_COMPRESSED_TENSORS, FP4_CONVENTION_COUNT = 5 };
extern const fp4_convention fp4_conventions[FP4_CONVENTION_COUNT];

/* `name` without the suffix of any convention's codes. NULL, with a message, means no memory. */
const char *fp4_layer_name(fp4_pool *pool, const char *name, fp4_error *error);

/* Looks for a quantized tensor by the name of its layer or of its codes, going by names and types.
 * Where there is none, it succeeds with a NULL convention. */
fp4_status fp4_stored_find(fp4_pool *pool, const fp4_catalog *catalog, const char *name,
                           fp4_stored *stored, fp4_error *error);

/* Reads PREFIX.data.npy and the files that go with it. */
fp4_status fp4_stored_read(fp4_pool *pool, const char *prefix, fp4_stored *stored,
                           fp4_error *error);

/* What follows a prefix in the names of its files. */
#define FP4_DATA_SUFFIX ".data.npy"
#define FP4_SCALES_SUFFIX ".scales.npy"
#define FP4_GLOBAL_SUFFIX ".global.npy"
#define FP4_DIVISOR_SUFFIX ".divisor.npy"

/* Checks that the arrays agree, and gives them the plain packed form. */
fp4_status fp4_stored_assemble(fp4_pool *pool, const fp4_stored *stored,
                               const fp4_load_options *options, fp4_tensor *tensor,
                               fp4_error *error);

#endif
