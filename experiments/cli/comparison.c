#include "experiments/cli/comparison.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/sizes.h"

static void print_spread(const char *name, fp4_spread spread) {
    if (spread.count > 0)
        printf("  %-17s %12.4g %12.4g\n", name, spread.largest, fp4_spread_mean(spread));
}

static void print_errors(const fp4_comparison *values) {
    char ulps[32];
    (void)snprintf(ulps, sizeof ulps, "ulps of %s", fp4_dtype_name(values->type));
    printf("\n%-19s %12s %12s\n", "error", "largest", "mean");
    print_spread("absolute", values->absolute);
    print_spread("relative", values->relative);
    print_spread(ulps, values->ulps);
    if (values->expected_magnitudes > 0)
        printf("mean |got| / mean |expected|: %.6g\n",
               values->got_magnitudes / values->expected_magnitudes);
}

static void print_worst(const fp4_comparison *values) {
    int digits = values->type == FP4_F64 ? 17 : 9;
    printf("\n%-19s %16s %16s\n", "worst (row, column)", "expected", "got");
    for (const fp4_difference *at = values->worst; at < values->worst + values->worst_count; at++) {
        char place[48];
        (void)snprintf(place, sizeof place, "(%" PRId64 ", %" PRId64 ")", at->row, at->col);
        printf("  %-17s %16.*g %16.*g\n", place, digits, at->expected, digits, at->got);
    }
}

static void print_band(const fp4_profile *profile, int64_t first, int64_t end, const char *label) {
    fp4_line_error sum = fp4_profile_sum(profile, first, end);
    int64_t from = first * profile->width;
    int64_t to = fp4_min(end * profile->width, profile->length) - 1;
    char range[64];
    int used = snprintf(range, sizeof range, "%s%" PRId64, label, from);
    if (to > from)
        (void)snprintf(range + used, sizeof range - (size_t)used, "-%" PRId64, to);
    printf("  %-17s %12" PRId64 " %12.4g %12.4g\n", range, sum.mismatches, sum.absolute.largest,
           fp4_spread_mean(sum.absolute));
}

static int is_worse(const fp4_line_error *a, const fp4_line_error *b) {
    if (a->absolute.count != b->absolute.count && a->mismatches && b->mismatches)
        return a->absolute.count < b->absolute.count; /* it has more NaN or Inf */
    if (a->absolute.total != b->absolute.total)
        return a->absolute.total > b->absolute.total;
    return a->mismatches > b->mismatches;
}

/* Bands are a power of two wide, as tiles are. */
static void print_profile(const char *name, const fp4_profile *profile) {
    enum { BANDS = 8 };
    int64_t band = 1;
    while (band * BANDS < profile->count)
        band *= 2;
    printf("\n%-19s %12s %12s %12s\n", name, "mismatches", "largest", "mean");
    for (int64_t first = 0; first < profile->count; first += band)
        print_band(profile, first, fp4_min(first + band, profile->count), "");
    int64_t worst = 0;
    for (int64_t i = 1; i < profile->count; i++)
        worst = is_worse(&profile->lines[i], &profile->lines[worst]) ? i : worst;
    if (band > 1)
        print_band(profile, worst, worst + 1, "worst: ");
}

int fp4_print_comparison(const fp4_tensor_comparison *comparison) {
    const fp4_comparison *values = &comparison->values;
    const fp4_code_comparison *codes = &comparison->codes;
    int64_t alike = values->count - values->bit_equal - values->mismatches;
    printf("bit-equal: %" PRId64 " of %" PRId64, values->bit_equal, values->count);
    if (alike)
        printf(", and %" PRId64 " more but for the sign of 0 or the bits of NaN", alike);
    printf("\nmismatches: %" PRId64, values->mismatches);
    if (values->not_finite)
        printf(", %" PRId64 " of them with NaN or Inf, which the errors leave out",
               values->not_finite);
    printf("\n");
    if (comparison->has_codes)
        printf("scale bytes that differ: %" PRId64 "; codes: %" PRId64 ", and %" PRId64
               " in the sign of 0\n",
               codes->scales, codes->codes, codes->zero_signs);
    if (values->mismatches) {
        print_errors(values);
        print_worst(values);
        print_profile("by row", &values->by_row);
        print_profile("by column", &values->by_col);
    }
    return values->mismatches || codes->scales || codes->codes;
}
