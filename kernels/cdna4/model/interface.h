/* Between a kernel compiled for the wavefront model and that model. */
#ifndef FP4_KERNELS_CDNA4_MODEL_INTERFACE_H
#define FP4_KERNELS_CDNA4_MODEL_INTERFACE_H

#include "kernels/model/lane.h"

FP4_BEGIN_C

enum { FP4_WAVE_LANES = 64, FP4_WAVE_LDS_BYTES = 160 << 10 };

typedef enum fp4_wave_opcode {
    FP4_WAVE_BARRIER, /* of the block; the rest are of a wavefront */
    FP4_WAVE_SHUFFLE,
    FP4_WAVE_BALLOT,
    FP4_WAVE_SETTLE, /* any lanes may take part. It gives each the value of the first of them */
    FP4_WAVE_FP4_16X16X128,
    FP4_WAVE_FP4_32X32X64,
    FP4_WAVE_BF16_16X16X32
} fp4_wave_opcode;

/* One lane's share of an operation that lanes do together. */
typedef struct fp4_wave_op {
    fp4_wave_opcode opcode;
    fp4_site site;
    uint64_t value, result; /* of all but a matrix instruction */
    int source;             /* the lane whose value a shuffle takes */
    uint8_t operands[2][16], scales[2];
    float sums[16];
} fp4_wave_op;

/* None of these returns after it has found a fault. */
typedef struct fp4_wave_services {
    void (*meet)(fp4_lane *lane, fp4_wave_op *op);
    void (*to_fp4)(fp4_lane *lane, const float *pair, float scale, unsigned *codes, fp4_site site);
    void (*from_fp4)(fp4_lane *lane, uint8_t codes, float scale, float *pair, fp4_site site);
    uint16_t (*to_f16)(float value);
    void (*refuse)(fp4_lane *lane, const void *code, const char *deed);
} fp4_wave_services;

#define FP4_WAVE_STREAM_MARK UINT64_C(0x3465766177347066)

FP4_END_C
#endif
