/* How far one matrix of floats is from another, and where. */
#ifndef FP4_REFERENCE_COMPARE_H
#define FP4_REFERENCE_COMPARE_H

#include "fp4lab/reference/quantize.h"

FP4_BEGIN_C

#define FP4_WORST_KEPT 5
#define FP4_MAX_PROFILE (INT64_C(1) << 20)

/* Over the positions where both values are finite. */
typedef struct fp4_spread {
    double largest, total;
    int64_t count;
} fp4_spread;

double fp4_spread_mean(fp4_spread spread); /* 0 of nothing */

typedef struct fp4_line_error {
    int64_t mismatches;
    fp4_spread absolute;
} fp4_line_error;

/* The error by row, or by column. Past FP4_MAX_PROFILE of them, `width` neighbours share a line. */
typedef struct fp4_profile {
    int64_t length; /* rows or columns */
    int64_t width, count;
    fp4_line_error *lines;
} fp4_profile;

fp4_line_error fp4_profile_sum(const fp4_profile *profile, int64_t first, int64_t end); /* lines */

typedef struct fp4_difference {
    int64_t row, col;
    double expected, got;
} fp4_difference;

/* +0 and -0 are equal, and so are any two NaNs. NaN on one side is a mismatch. */
typedef struct fp4_comparison {
    fp4_dtype type; /* whose ulps are counted */
    int64_t count, bit_equal, mismatches;
    int64_t not_finite; /* mismatches with NaN or Inf on a side, which the spreads leave out */
    fp4_spread absolute;
    fp4_spread relative;                        /* also leaves out an expected 0 */
    fp4_spread ulps;                            /* at the expected value */
    double expected_magnitudes, got_magnitudes; /* sums */
    fp4_difference worst[FP4_WORST_KEPT];       /* NaN and Inf first, then by absolute error */
    int worst_count;
    fp4_profile by_row, by_col;
} fp4_comparison;

/* Starts on a matrix of at least one element. Free the comparison even if this fails. */
fp4_status fp4_comparison_begin(fp4_comparison *comparison, int64_t rows, int64_t cols,
                                fp4_dtype type, fp4_error *error);

/* Takes the next elements in C order, so that a large matrix can come in pieces. Both hold the same
 * number, of any types. */
void fp4_comparison_add(fp4_comparison *comparison, const fp4_floats *expected,
                        const fp4_floats *got);
void fp4_comparison_free(fp4_comparison *comparison);

/* Whether `type` holds every value exactly. */
int fp4_floats_fit(const fp4_floats *floats, fp4_dtype type);

/* Of two quantized matrices of one format and size. All NaN scales are equal, and the codes under
 * them are ignored. */
typedef struct fp4_code_comparison {
    int64_t scales, codes; /* how many differ, +0 and -0 aside */
    int64_t zero_signs;    /* codes that differ only so */
} fp4_code_comparison;

fp4_code_comparison fp4_compare_codes(const fp4_matrix *expected, const fp4_matrix *got);

FP4_END_C
#endif
