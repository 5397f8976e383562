/* Arithmetic on sizes. */
#ifndef FP4_SUPPORT_SIZES_H
#define FP4_SUPPORT_SIZES_H

#include <stdint.h>

static inline int64_t fp4_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t fp4_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t fp4_divide_up(int64_t count, int64_t step) {
    return count / step + (count % step != 0);
}

static inline int64_t fp4_round_up(int64_t count, int64_t step) {
    return fp4_divide_up(count, step) * step;
}

/* Whether a [rows, cols] array is one whose offsets, even in doubles, are far from overflow. */
static inline int fp4_size_fits(int64_t rows, int64_t cols) {
    const int64_t most = INT64_C(1) << 56;
    return rows >= 0 && cols >= 0 && cols <= most && rows <= most / fp4_max(cols, 1);
}

#endif
