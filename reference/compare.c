#include "reference/compare.h"

#include <math.h>
#include <stdlib.h>

#include "reference/blocks.h"
#include "reference/float_mode.h"
#include "reference/rounding.h"
#include "support/sizes.h"

double fp4_spread_mean(fp4_spread spread) {
    return spread.count ? spread.total / (double)spread.count : 0;
}

static void widen(fp4_spread *spread, fp4_spread by) {
    spread->largest = by.largest > spread->largest ? by.largest : spread->largest;
    spread->total += by.total;
    spread->count += by.count;
}

static void add_error(fp4_spread *spread, double error) {
    widen(spread, (fp4_spread){error, error, 1});
}

fp4_line_error fp4_profile_sum(const fp4_profile *profile, int64_t first, int64_t end) {
    fp4_line_error sum = {0};
    for (int64_t i = first; i < end; i++) {
        sum.mismatches += profile->lines[i].mismatches;
        widen(&sum.absolute, profile->lines[i].absolute);
    }
    return sum;
}

static fp4_profile new_profile(int64_t length) {
    int64_t width = fp4_divide_up(length, FP4_MAX_PROFILE);
    int64_t count = fp4_divide_up(length, width);
    return (fp4_profile){length, width, count, calloc((size_t)count, sizeof(fp4_line_error))};
}

fp4_status fp4_comparison_begin(fp4_comparison *comparison, int64_t rows, int64_t cols,
                                fp4_dtype type, fp4_error *error) {
    *comparison = (fp4_comparison){.type = type};
    if (rows < 1 || cols < 1 || !fp4_size_fits(rows, cols))
        return fp4_fail(error, FP4_INVALID, "there is nothing to compare");
    comparison->by_row = new_profile(rows);
    comparison->by_col = new_profile(cols);
    if (!comparison->by_row.lines || !comparison->by_col.lines)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the error by row and by column");
    return FP4_OK;
}

void fp4_comparison_free(fp4_comparison *comparison) {
    free(comparison->by_row.lines);
    free(comparison->by_col.lines);
    *comparison = (fp4_comparison){0};
}

static double value_at(const fp4_floats *floats, int64_t index) {
    if (floats->type != FP4_F64)
        return fp4_load(floats->type, floats->values, index);
    double value;
    memcpy(&value, (const char *)floats->values + index * 8, sizeof value);
    return value;
}

static double ulp_at(fp4_dtype type, double value) {
    int64_t exponent = (fp4_double_bits(fabs(value)) >> 52) - 1023;
    if (type == FP4_F64)
        return ldexp(1, (int)fp4_max(exponent, -1022) - 52);
    fp4_encoding encoding = fp4_dtype_encoding(type);
    return fp4_power_of_two(fp4_max(exponent, encoding.least_exponent) - encoding.fraction_bits);
}

static double badness(fp4_difference difference) {
    double error = fabs(difference.got - difference.expected);
    return isnan(error) ? INFINITY : error;
}

static void keep_if_worst(fp4_comparison *comparison, fp4_difference difference) {
    int place = comparison->worst_count;
    for (; place > 0 && badness(comparison->worst[place - 1]) < badness(difference); place--)
        if (place < FP4_WORST_KEPT)
            comparison->worst[place] = comparison->worst[place - 1];
    if (place < FP4_WORST_KEPT)
        comparison->worst[place] = difference;
    comparison->worst_count += comparison->worst_count < FP4_WORST_KEPT;
}

static void add_pair(fp4_comparison *comparison, fp4_difference pair) {
    fp4_line_error *row = &comparison->by_row.lines[pair.row / comparison->by_row.width];
    fp4_line_error *col = &comparison->by_col.lines[pair.col / comparison->by_col.width];
    int finite = isfinite(pair.expected) && isfinite(pair.got);
    if (pair.expected != pair.got && !(isnan(pair.expected) && isnan(pair.got))) {
        comparison->mismatches++;
        comparison->not_finite += !finite;
        row->mismatches++;
        col->mismatches++;
        keep_if_worst(comparison, pair);
    }
    if (!finite)
        return;
    double error = fabs(pair.got - pair.expected);
    add_error(&comparison->absolute, error);
    add_error(&row->absolute, error);
    add_error(&col->absolute, error);
    add_error(&comparison->ulps, error / ulp_at(comparison->type, pair.expected));
    if (pair.expected != 0)
        add_error(&comparison->relative, error / fabs(pair.expected));
    comparison->expected_magnitudes += fabs(pair.expected);
    comparison->got_magnitudes += fabs(pair.got);
}

/* Widening can change a NaN's bits, so within one type the stored bits decide. */
static int same_bits(const fp4_floats *expected, const fp4_floats *got, int64_t index,
                     fp4_difference pair) {
    if (expected->type != got->type || got->type == FP4_F64)
        return fp4_double_bits(pair.expected) == fp4_double_bits(pair.got);
    return fp4_load_bits(got->type, expected->values, index) ==
           fp4_load_bits(got->type, got->values, index);
}

void fp4_comparison_add(fp4_comparison *comparison, const fp4_floats *expected,
                        const fp4_floats *got) {
    FP4_DEFAULT_FLOAT_MODE;
    int64_t cols = comparison->by_col.length;
    fp4_difference pair = {.row = comparison->count / cols, .col = comparison->count % cols};
    for (int64_t i = 0; i < expected->rows * expected->cols; i++) {
        pair.expected = value_at(expected, i);
        pair.got = value_at(got, i);
        comparison->count++;
        comparison->bit_equal += same_bits(expected, got, i, pair);
        add_pair(comparison, pair);
        if (++pair.col == cols) {
            pair.col = 0;
            pair.row++;
        }
    }
}

int fp4_floats_fit(const fp4_floats *floats, fp4_dtype type) {
    FP4_DEFAULT_FLOAT_MODE;
    if (type == floats->type || type == FP4_F64)
        return 1;
    for (int64_t i = 0; i < floats->rows * floats->cols; i++) {
        double value = value_at(floats, i);
        if (!isnan(value) &&
            fp4_dtype_value(type, fp4_encode(fp4_dtype_encoding(type), value)) != value)
            return 0;
    }
    return 1;
}

static void compare_nibbles(int expected, int got, fp4_code_comparison *result) {
    int both_zero = ((expected | got) & 7) == 0;
    result->codes += expected != got && !both_zero;
    result->zero_signs += expected != got && both_zero;
}

fp4_code_comparison fp4_compare_codes(const fp4_matrix *expected, const fp4_matrix *got) {
    fp4_code_comparison result = {0};
    const double *scale_values = fp4_scale_table(expected->format);
    int64_t bytes = fp4_block_size(expected->format) / 2;
    for (int64_t block = 0; block < expected->rows * fp4_row_blocks(expected); block++) {
        uint8_t wanted = expected->scales[block];
        if (isnan(scale_values[wanted]) && isnan(scale_values[got->scales[block]]))
            continue;
        result.scales += wanted != got->scales[block];
        for (int64_t i = block * bytes; i < (block + 1) * bytes; i++) {
            compare_nibbles(expected->data[i] & 15, got->data[i] & 15, &result);
            compare_nibbles(expected->data[i] >> 4, got->data[i] >> 4, &result);
        }
    }
    return result;
}
