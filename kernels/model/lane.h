/* What a kernel that is compiled for a model knows of it, whatever the instruction set. Calls go
 * through pointers, so that a plugin needs only headers. */
#ifndef FP4_KERNELS_MODEL_LANE_H
#define FP4_KERNELS_MODEL_LANE_H

#include "kernels/runtime.h"

FP4_BEGIN_C

typedef struct fp4_site {
    const char *file;
    int line;
} fp4_site;

typedef enum fp4_access { FP4_READS, FP4_WRITES, FP4_UPDATES } fp4_access;

/* One thread of a kernel. */
typedef struct fp4_lane {
    /* Does not return after it has found a fault. */
    void (*access)(struct fp4_lane *lane, uintptr_t address, uintptr_t bytes, fp4_access access,
                   const void *code);
    const void *services; /* the instruction set's table */
    struct fp4_model_block *owner;
    unsigned thread[3], block[3], block_size[3], grid[3];
    int index;      /* in its block */
    void *shared;   /* the block's dynamic shared memory */
    fp4_span stack; /* accesses to it need no report */
} fp4_lane;

typedef void (*fp4_model_entry)(fp4_lane *lane, const void *parameters);

typedef struct fp4_model_launch {
    fp4_model_entry entry;
    fp4_span parameters;
    unsigned grid[3], block_size[3];
    int64_t shared_bytes;
} fp4_model_launch;

/* What a stream of a model points to. A fault shows at the runtime's next `finish`. */
typedef struct fp4_model_stream {
    uint64_t mark; /* says which model */
    void (*launch)(struct fp4_model_stream *stream, const fp4_model_launch *launch);
} fp4_model_stream;

FP4_END_C
#endif
