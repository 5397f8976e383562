#include "reference/blocks.h"

#include <math.h>

#include "reference/rounding.h"

const int8_t fp4_doubled_codes[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

#define DOUBLINGS(x) (x), (x)*2, (x)*4, (x)*8, (x)*16, (x)*32, (x)*64
#define BINADES_8(x) DOUBLINGS(x), (x)*128
#define BINADES_24(x) BINADES_8(x), BINADES_8((x)*0x1p8), BINADES_8((x)*0x1p16)
#define BINADES_120(x)                                                                             \
    BINADES_24(x), BINADES_24((x)*0x1p24), BINADES_24((x)*0x1p48), BINADES_24((x)*0x1p72),         \
        BINADES_24((x)*0x1p96)

static const double e8m0[256] = {BINADES_120(0x1p-127), BINADES_120(0x1p-7), BINADES_8(0x1p113),
                                 DOUBLINGS(0x1p121), NAN};

#define STEPS_7(n, x)                                                                              \
    (n) * (x), ((n) + 1) * (x), ((n) + 2) * (x), ((n) + 3) * (x), ((n) + 4) * (x),                 \
        ((n) + 5) * (x), ((n) + 6) * (x)
#define BINADE(x) STEPS_7(8, x), 15 * (x)
#define BINADES_7(x)                                                                               \
    BINADE(x), BINADE((x)*2), BINADE((x)*4), BINADE((x)*8), BINADE((x)*16), BINADE((x)*32),        \
        BINADE((x)*64)
#define E4M3_SIDE(x)                                                                               \
    STEPS_7(0, x), 7 * (x), BINADES_7(x), BINADES_7((x)*0x1p7), STEPS_7(8, (x)*0x1p14), NAN

static const double e4m3[256] = {E4M3_SIDE(0x1p-9), E4M3_SIDE(-0x1p-9)};

const double *fp4_scale_table(fp4_format format) {
    return format == FP4_MXFP4 ? e8m0 : e4m3;
}

void fp4_floats_values(const fp4_floats *floats, int64_t first, int64_t count, float *values) {
    if (floats->type == FP4_BF16)
        for (int64_t i = 0; i < count; i++)
            values[i] = fp4_bits_float(fp4_load_bits(FP4_BF16, floats->values, first + i) << 16);
    else
        for (int64_t i = 0; i < count; i++)
            values[i] = fp4_load(floats->type, floats->values, first + i);
}
