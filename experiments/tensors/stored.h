/* The arrays that make up one quantized tensor, in a file or under a prefix. */
#ifndef FP4_EXPERIMENTS_TENSORS_STORED_H
#define FP4_EXPERIMENTS_TENSORS_STORED_H

#include "experiments/tensors/conventions.h"

enum {
    FP4_STORED_CODES,
    FP4_STORED_SCALES,
    FP4_STORED_TENSOR_SCALE,
    FP4_STORED_MARK,
    FP4_STORED_PARTS
};

typedef struct fp4_stored {
    const char *convention;
    fp4_array codes;
    fp4_array scales; /* unused for GGUF, where `codes` holds them too */
    fp4_array tensor_scale;
    fp4_scaling scaling;
    int formats; /* the bit 1 << format for each format that it may have */
    int layouts; /* as in fp4_convention */
    int may_be_unpacked;
    const fp4_entry *parts[FP4_STORED_PARTS]; /* those that it has in a catalog */
} fp4_stored;

/* Looks for a quantized tensor by the name of its layer or of its codes, going by names, types and
 * marks. Where there is none, it succeeds with a NULL convention. Where one might be misread, it
 * fails, and the convention is the one that it resembles. */
fp4_status fp4_stored_find(fp4_pool *pool, const fp4_catalog *catalog, const char *name,
                           fp4_stored *stored, fp4_error *error);

/* The same from the user's own names for the parts. The last two may be NULL, and one must be. */
typedef struct fp4_part_names {
    const char *codes, *scales, *global, *divisor;
} fp4_part_names;

fp4_status fp4_stored_name(const fp4_catalog *catalog, const fp4_part_names *names,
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
