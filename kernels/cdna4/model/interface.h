/* Between a kernel compiled for the model and the model. Calls go through tables, so that a plugin
 * needs only headers. */
#ifndef FP4_KERNELS_CDNA4_MODEL_INTERFACE_H
#define FP4_KERNELS_CDNA4_MODEL_INTERFACE_H

#include "kernels/runtime.h"

FP4_BEGIN_C

enum { FP4_WAVE_LANES = 64, FP4_WAVE_LDS_BYTES = 160 << 10 };

typedef struct fp4_wave_site {
    const char *file;
    int line;
} fp4_wave_site;

typedef enum fp4_wave_opcode {
    FP4_WAVE_BARRIER, /* of the block; the rest are of a wavefront */
    FP4_WAVE_SHUFFLE,
    FP4_WAVE_BALLOT,
    FP4_WAVE_FP4_16X16X128,
    FP4_WAVE_FP4_32X32X64,
    FP4_WAVE_BF16_16X16X32
} fp4_wave_opcode;

/* One lane's share of an operation that lanes do together. */
typedef struct fp4_wave_op {
    fp4_wave_opcode opcode;
    fp4_wave_site site;
    uint64_t value, result; /* of a shuffle or a ballot */
    int source;             /* the lane whose value a shuffle takes */
    uint8_t operands[2][16], scales[2];
    float sums[16];
} fp4_wave_op;

typedef enum fp4_wave_access { FP4_WAVE_READ, FP4_WAVE_WRITE, FP4_WAVE_ATOMIC } fp4_wave_access;

typedef struct fp4_wave_lane fp4_wave_lane;

/* None of these returns after it has found a fault. */
typedef struct fp4_wave_services {
    void (*access)(fp4_wave_lane *lane, uintptr_t address, uintptr_t bytes, fp4_wave_access access,
                   const void *code);
    void (*meet)(fp4_wave_lane *lane, fp4_wave_op *op);
    void (*to_fp4)(fp4_wave_lane *lane, const float *pair, float scale, unsigned *codes,
                   fp4_wave_site site);
    void (*from_fp4)(fp4_wave_lane *lane, uint8_t codes, float scale, float *pair,
                     fp4_wave_site site);
    uint16_t (*to_f16)(float value);
} fp4_wave_services;

struct fp4_wave_lane {
    const fp4_wave_services *services;
    unsigned thread[3], block[3], block_size[3], grid[3];
    int index; /* in its block */
    void *dynamic_lds;
    fp4_span stack; /* accesses to it need no report */
};

typedef struct fp4_wave_launch {
    void (*entry)(fp4_wave_lane *lane, const void *parameters);
    fp4_span parameters;
    unsigned grid[3], block_size[3];
    int64_t dynamic_lds_bytes;
} fp4_wave_launch;

#define FP4_WAVE_STREAM_MARK UINT64_C(0x3465766177347066)

/* What a stream of the model points to. A fault shows at the runtime's next `finish`. */
typedef struct fp4_wave_stream {
    uint64_t mark;
    void (*launch)(struct fp4_wave_stream *stream, const fp4_wave_launch *launch);
} fp4_wave_stream;

FP4_END_C
#endif
