/* The bf16 values on which quantizers are checked. */
#ifndef FP4_EXPERIMENTS_STUDIES_QUANTIZERS_VALUES_H
#define FP4_EXPERIMENTS_STUDIES_QUANTIZERS_VALUES_H

#include <stdint.h>

typedef enum fp4_value_kind {
    FP4_VALUES_NORMAL,
    FP4_VALUES_HEAVY,
    FP4_VALUES_TIES,
    FP4_VALUES_THRESHOLDS, /* 2^20 values make every finite magnitude the largest of a block */
    FP4_VALUES_SUBNORMAL,
    FP4_VALUES_TINY, /* the largest is just enough for a tensor scale */
    FP4_VALUES_HUGE,
    FP4_VALUES_ZEROS,
    FP4_VALUES_LONE, /* zeros but for one, which the search for the largest must find */
    FP4_VALUES_NONFINITE,
    FP4_VALUES_PATTERNS, /* 2^16 values hold every bit pattern */
    FP4_VALUE_KINDS
} fp4_value_kind;

const char *fp4_value_kind_name(fp4_value_kind kind);

/* `count` is a multiple of 16. */
void fp4_make_values(fp4_value_kind kind, uint16_t *values, int64_t count);

#endif
