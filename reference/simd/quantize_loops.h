/* Quantizing a batch of blocks in passes that the compiler vectorises. Magnitudes are compared as
 * integers, which order as the floats do, with NaN above Inf. The scale rules are the plain ones.
 */
#ifndef FP4_REFERENCE_SIMD_QUANTIZE_LOOPS_H
#define FP4_REFERENCE_SIMD_QUANTIZE_LOOPS_H

#include "reference/simd/vectors.h"

enum { BATCH = 256, MEMO_SLOTS = 1024, INF_BITS = 0x7F800000 };

INLINE int32_t magnitude_bits(float x) {
    return (int32_t)(fp4_float_bits(x) & INT32_MAX);
}

/* An f16 is the f32 of the same fields times 2^112, but that would multiply subnormals, which is
 * slow on some CPUs. So they are converted as integers. */
INLINE float f16_to_f32(uint32_t bits) {
    int32_t magnitude = (int32_t)(bits & 0x7FFF);
    uint32_t normal = (uint32_t)(magnitude << 13) + (magnitude >= 0x7C00 ? 224U << 23 : 112U << 23);
    uint32_t subnormal = fp4_float_bits((float)magnitude * 0x1p-24F);
    uint32_t is_normal = magnitude >= 0x400 ? UINT32_MAX : 0;
    return fp4_bits_float((normal & is_normal) | (subnormal & ~is_normal) | (bits & 0x8000) << 16);
}

/* The copies give the values a type and an alignment, without which the loops stay scalar. */
INLINE void load_whole_batch(fp4_dtype type, const char *restrict from, float *restrict x) {
    uint16_t narrow[BATCH];
    double wide[BATCH];
    if (type == FP4_BF16) {
        memcpy(narrow, from, sizeof narrow);
        for (int i = 0; i < BATCH; i++)
            x[i] = fp4_bits_float((uint32_t)narrow[i] << 16);
    } else if (type == FP4_F16) {
        memcpy(narrow, from, sizeof narrow);
        for (int i = 0; i < BATCH; i++)
            x[i] = f16_to_f32(narrow[i]);
    } else if (type == FP4_F32) {
        memcpy(x, from, BATCH * sizeof *x);
    } else {
        memcpy(wide, from, sizeof wide);
        for (int i = 0; i < BATCH; i++)
            x[i] = (float)wide[i];
    }
}

/* A short batch is filled up with zeros. */
static TARGET void load_batch(const fp4_quantizing *job, int64_t first, int64_t count,
                              float *restrict x) {
    int64_t size = fp4_dtype_size(job->type);
    const char *from = (const char *)job->values + first * size;
    char padded[BATCH * sizeof(double)];
    if (count < BATCH) {
        memset(padded, 0, sizeof padded);
        from = memcpy(padded, from, (size_t)(count * size));
    }
    load_whole_batch(job->type, from, x);
}

/* Of the magnitudes up to `limit`. */
INLINE uint32_t largest_bits(const float *x, int count, int32_t limit) {
    int32_t top = 0;
    for (int i = 0; i < count; i++) {
        int32_t bits = magnitude_bits(x[i]);
        bits &= bits > limit ? 0 : -1;
        top = bits > top ? bits : top;
    }
    return (uint32_t)top;
}

static TARGET uint32_t largest(const fp4_quantizing *job, int64_t first, int64_t end) {
    int size = fp4_block_size(job->rules->format);
    int64_t top = 0;
    for (int64_t at = first * size; at < end * size; at += BATCH) {
        float x[BATCH] __attribute__((aligned(VECTOR_BYTES)));
        load_batch(job, at, end * size - at, x);
        top = fp4_max(top, largest_bits(x, BATCH, INT32_MAX));
    }
    return (uint32_t)top;
}

/* A scale rule is a slow chain of divisions, but bf16 has only 128 magnitudes a binade, so the
 * same few come back all the time. */
typedef struct memo {
    uint32_t largest[MEMO_SLOTS];
    fp4_block_scale scales[MEMO_SLOTS];
} memo;

INLINE fp4_block_scale recall_scale(const fp4_quantizing *job, memo *known, uint32_t top) {
    uint32_t slot = (top >> 16) % MEMO_SLOTS;
    if (known->largest[slot] != top) {
        known->largest[slot] = top;
        known->scales[slot] = job->rules->block_scale(fp4_bits_float(top), job->tensor_scale);
    }
    return known->scales[slot];
}

INLINE void scale_blocks(const fp4_quantizing *job, memo *known, float *restrict x,
                         uint8_t *restrict scales, int64_t size) {
    const fp4_rules *rules = job->rules;
    int32_t limit = rules->skips_nan ? INF_BITS : INT32_MAX;
    uint32_t tops[BATCH / 16];
    float factors[BATCH / 16];
    for (int64_t b = 0; b < BATCH / size; b++)
        tops[b] = largest_bits(x + b * size, (int)size, limit);
    for (int64_t b = 0; b < BATCH / size; b++) {
        fp4_block_scale scale = recall_scale(job, known, tops[b]);
        scales[b] = scale.byte;
        factors[b] = scale.factor;
    }
    for (int64_t b = 0; b < BATCH / size; b++) {
        float factor = factors[b], *block = x + b * size;
        if (rules->factor_divides)
            for (int i = 0; i < size; i++)
                block[i] /= factor;
        else
            for (int i = 0; i < size; i++)
                block[i] *= factor;
    }
}

/* A code is the count of midpoints that its magnitude is past. Midpoints have few bits, so the top
 * half of an f32, made odd if the rest is not zero, compares with them as all of it does. */
typedef struct thresholds {
    int16_t midpoints[7];
    int16_t sign; /* a magnitude past this keeps its sign */
} thresholds;

INLINE thresholds thresholds_of(const fp4_rules *rules) {
    thresholds past;
    for (uint32_t code = 0; code < 7; code++) {
        double sum = fp4_decode_magnitude(FP4_E2M1_ENCODING, code) +
                     fp4_decode_magnitude(FP4_E2M1_ENCODING, code + 1);
        int tie_goes_up =
            rules->ties == FP4_TIES_EVEN ? code % 2 == 1 : rules->ties == FP4_TIES_AWAY;
        past.midpoints[code] = (int16_t)((magnitude_bits((float)sum / 2) >> 16) - tie_goes_up);
    }
    past.sign = past.midpoints[0];
    if (rules->minus_zero != FP4_MINUS_ZERO_NEVER)
        past.sign = rules->minus_zero == FP4_MINUS_ZERO_KEPT ? -1 : 0;
    return past;
}

INLINE void round_batch(thresholds past, const float *restrict x, uint8_t *restrict data) {
    int16_t halves[BATCH] __attribute__((aligned(VECTOR_BYTES)));
    for (int i = 0; i < BATCH; i++) {
        uint32_t bits = fp4_float_bits(x[i]);
        halves[i] = (int16_t)((bits | ((bits & 0xFFFF) + 0xFFFF)) >> 16);
    }
    for (int i = 0; i < BATCH; i += 2 * LANES) {
        i16s half, code = {0};
        memcpy(&half, halves + i, sizeof half);
        i16s magnitude = half & INT16_MAX;
        UNROLLED
        for (int j = 0; j < 7; j++)
            code -= magnitude > past.midpoints[j];
        code |= half >> 15 & (magnitude > past.sign) & 8;
        code &= magnitude <= (INF_BITS >> 16);
        memcpy(halves + i, &code, sizeof code);
    }
    for (int64_t i = 0; i < BATCH / 2; i++)
        data[i] = (uint8_t)(halves[2 * i] | halves[2 * i + 1] << 4);
}

INLINE void quantize_blocks(const fp4_quantizing *job, int64_t first, int64_t end, int size) {
    thresholds past = thresholds_of(job->rules);
    memo known;
    memset(known.largest, 0xFF, sizeof known.largest); /* no magnitude has the sign bit */
    for (int64_t at = first * size; at < end * size; at += BATCH) {
        float x[BATCH] __attribute__((aligned(VECTOR_BYTES)));
        uint8_t data[BATCH / 2], scales[BATCH / 16];
        int64_t count = fp4_min(end * size - at, BATCH);
        load_batch(job, at, count, x);
        scale_blocks(job, &known, x, scales, size);
        round_batch(past, x, data);
        if (count == BATCH) { /* so that the usual copies are of a known size */
            memcpy(job->data + at / 2, data, BATCH / 2);
            memcpy(job->scales + at / size, scales, (size_t)(BATCH / size));
        } else {
            memcpy(job->data + at / 2, data, (size_t)(count / 2));
            memcpy(job->scales + at / size, scales, (size_t)(count / size));
        }
    }
}

static TARGET void quantize(const fp4_quantizing *job, int64_t first, int64_t end) {
    if (job->rules->format == FP4_MXFP4)
        quantize_blocks(job, first, end, 32);
    else
        quantize_blocks(job, first, end, 16);
}

#endif
