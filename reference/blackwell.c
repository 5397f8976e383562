/* Blackwell's block-scaled FP4 instructions, as published (MMA-Sim, arXiv 2511.10909). No card has
 * confirmed this code. */
#include <math.h>

#include "reference/blocks.h"
#include "reference/float_mode.h"
#include "reference/tensor_core.h"
#include "reference/tensor_step.h"

enum { GROUP = 16, GROUPS = 4, FRACTION_BITS = 35, MAX_COLS = 256 };

typedef struct term {
    double value;
    int exponent;
} term;

/* Every E8M0 byte is normal. */
static int scale_exponent(fp4_format format, uint8_t byte) {
    int field = byte >> 3 & 15;
    return format == FP4_MXFP4 ? byte - 127 : field - 7 + (field == 0);
}

static term group_term(const fp4_matrix *a, int64_t row, const fp4_matrix *b, int64_t col,
                       int64_t k) {
    const uint8_t *x = fp4_row_codes(a, row) + k / 2, *y = fp4_row_codes(b, col) + k / 2;
    int dot = 0;
    for (int i = 0; i < GROUP / 2; i++)
        dot += fp4_doubled_codes[x[i] & 15] * fp4_doubled_codes[y[i] & 15] +
               fp4_doubled_codes[x[i] >> 4] * fp4_doubled_codes[y[i] >> 4];
    int64_t block = a->format == FP4_MXFP4 ? k / 32 : k / 16;
    uint8_t s = fp4_row_scales(a, row)[block], t = fp4_row_scales(b, col)[block];
    const double *scales = fp4_scale_table(a->format);
    /* The instructions take E4M3 without its sign. */
    return (term){dot * 0.25 * fabs(scales[s] * scales[t]),
                  scale_exponent(a->format, s) + scale_exponent(a->format, t)};
}

static inline float step(float sum, const term *terms) {
    int top = fp4_sum_exponent(sum);
    double total = sum;
    for (int i = 0; i < GROUPS; i++) {
        total += terms[i].value;
        if (terms[i].value != 0 && terms[i].exponent > top)
            top = terms[i].exponent;
    }
    if (!isfinite(total))
        return (float)total;
    double to_units = fp4_power_of_two(FRACTION_BITS - top);
    int64_t units = (int64_t)(sum * to_units);
    for (int i = 0; i < GROUPS; i++)
        units += (int64_t)(terms[i].value * to_units);
    return fp4_truncate_to_f32((double)units * fp4_power_of_two(top - FRACTION_BITS));
}

float fp4_blackwell_dot(const fp4_matrix *a, int64_t row, const fp4_matrix *b, int64_t col) {
    FP4_DEFAULT_FLOAT_MODE;
    float sum = 0;
    for (int64_t k = 0; k < a->cols;) {
        term terms[GROUPS] = {{0}};
        for (int i = 0; i < GROUPS && k < a->cols; i++, k += GROUP)
            terms[i] = group_term(a, row, b, col, k);
        sum = step(sum, terms);
    }
    return sum;
}

typedef struct unpacked {
    int16_t doubled[GROUPS][GROUP];
    double scales[GROUPS]; /* halved, to undo the doubling */
    int exponents[GROUPS];
} unpacked;

static void unpack(const fp4_matrix *matrix, int64_t row, const double *scales, unpacked *to) {
    const uint8_t *codes = fp4_row_codes(matrix, row);
    for (int group = 0; group < GROUPS; group++) {
        for (int i = 0; i < GROUP; i += 2, codes++) {
            to->doubled[group][i] = (int16_t)fp4_doubled_codes[*codes & 15];
            to->doubled[group][i + 1] = (int16_t)fp4_doubled_codes[*codes >> 4];
        }
        uint8_t byte = fp4_row_scales(matrix, row)[matrix->format == FP4_MXFP4 ? group / 2 : group];
        to->scales[group] = 0.5 * fabs(scales[byte]);
        to->exponents[group] = scale_exponent(matrix->format, byte);
    }
}

void fp4_blackwell_multiply(const fp4_matrix *a, const fp4_matrix *b, float *sums) {
    FP4_DEFAULT_FLOAT_MODE;
    const double *scales = fp4_scale_table(a->format);
    unpacked x, ys[MAX_COLS];
    for (int64_t col = 0; col < b->rows; col++)
        unpack(b, col, scales, &ys[col]);
    for (int64_t row = 0; row < a->rows; row++) {
        unpack(a, row, scales, &x);
        for (const unpacked *y = ys; y < ys + b->rows; y++, sums++) {
            term terms[GROUPS];
            for (int group = 0; group < GROUPS; group++) {
                int dot = 0;
                for (int i = 0; i < GROUP; i++)
                    dot += x.doubled[group][i] * y->doubled[group][i];
                terms[group] = (term){dot * x.scales[group] * y->scales[group],
                                      x.exponents[group] + y->exponents[group]};
            }
            *sums = step(*sums, terms);
        }
    }
}
