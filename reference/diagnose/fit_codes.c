/* A quantizer whose scales are all right, and whose codes follow no listed rule. If they are a
 * function of the scaled values, that function can be read off. */
#include <inttypes.h>

#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "reference/ranges.h"

enum { LEAST_WRONG = 24, LEAST_CODES_USED = 4, LEAST_BLOCKS_FOR_A_BYTE = 4 };

/* The quantizer scales in f32, so neighbouring ranges may overlap by this much. */
static const double SLACK = 1 + 0x1p-20;

/* For each magnitude of code, the least and the largest value that got it. */
typedef struct ranges {
    fp4_range of[8];
    int64_t blocks;
} ranges;

typedef struct survey {
    ranges scaled;       /* of values over their scales */
    ranges by_byte[256]; /* of values over the tensor scale alone */
    int64_t wrong;
} survey;

static void widen(fp4_range *range, double value) {
    *range =
        (fp4_range){range->high > 0 ? fmin(range->low, value) : value, fmax(range->high, value)};
}

/* Returns 0 at a wrong scale or sign. */
static int take_survey(const fp4_suspect *right, const fp4_matrix *got, survey *found) {
    double factor = fp4_faulty_factor(right, &(fp4_fault){0}, 0);
    int size = fp4_block_size(got->format);
    for (int64_t i = 0; i < got->rows * got->cols; i++) {
        uint8_t byte = got->scales[i / size], code = fp4_code_at(got->data, i);
        double value = fp4_load(right->floats.type, right->floats.values, i) / factor;
        double scale = fp4_scale_table(got->format)[byte];
        if (byte != right->matrix.scales[i / size] || fp4_e2m1_value(code) * value < 0)
            return 0;
        if (!(scale > 0) || !isfinite(value) || (value == 0 && code % 8 == 0))
            continue;
        if (value == 0)
            return 0;
        widen(&found->scaled.of[code & 7], fabs(value) / scale);
        widen(&found->by_byte[byte].of[code & 7], fabs(value));
        found->by_byte[byte].blocks += i % size == 0;
        found->wrong += (code & 7) != (fp4_code_at(right->matrix.data, i) & 7);
    }
    return found->wrong >= LEAST_WRONG;
}

static double midpoint_under(int code) {
    return (fp4_e2m1_value((uint8_t)(code - 1)) + fp4_e2m1_value((uint8_t)code)) / 2.0;
}

/* Larger values have larger codes, but the steps are elsewhere. */
static int fits_steps(const ranges *scaled, fp4_diagnosis *diagnosis) {
    char steps[FP4_SENTENCE_BYTES] = "";
    double below = 0;
    int used = 0;
    for (int code = 0; code < 8; code++) {
        fp4_range range = scaled->of[code];
        if (range.high == 0)
            continue;
        if (range.low * SLACK < below)
            return 0;
        if (used++)
            fp4_say(steps, "%s%s %g from %g", steps, *steps ? "," : "",
                    fp4_e2m1_value((uint8_t)code),
                    fp4_simplest_between(below / SLACK, range.low * SLACK, 2));
        below = range.high;
    }
    if (used < LEAST_CODES_USED)
        return 0;
    fp4_conclude(diagnosis, FP4_CAUSE_CODE_RULE);
    fp4_say(diagnosis->finding, "the scales are right, but scaled values become%s.", steps);
    fp4_say(diagnosis->advice, "Round to the nearest value: the steps are at 0.25, 0.75, 1.25, "
                               "1.75, 2.5, 3.5 and 5.");
    return 1;
}

/* The divisors under which each value rounds to the code that it got. */
static fp4_range divisors_of(const ranges *values) {
    fp4_range divisors = {0, INFINITY};
    for (int code = 0; code < 8; code++) {
        if (code < 7)
            divisors.low = fmax(divisors.low, values->of[code].high / midpoint_under(code + 1));
        if (code > 0 && values->of[code].high > 0)
            divisors.high = fmin(divisors.high, values->of[code].low / midpoint_under(code));
    }
    return (fp4_range){divisors.low / SLACK, divisors.high * SLACK};
}

/* Any one block fits some divisor, so most misread bytes must be in several. */
static int fits_scale_table(const survey *found, fp4_format format, fp4_diagnosis *diagnosis) {
    double table[256];
    int64_t misread = 0, blocks = 0;
    for (int byte = 0; byte < 256; byte++) {
        fp4_range divisors = divisors_of(&found->by_byte[byte]);
        table[byte] = fp4_scale_table(format)[byte];
        if (divisors.low > divisors.high)
            return 0;
        if (!(table[byte] < divisors.low || table[byte] > divisors.high) || !(table[byte] > 0))
            continue;
        if (isinf(divisors.high))
            return 0;
        table[byte] = fp4_simplest_between(divisors.low, divisors.high, 2);
        misread++;
        blocks += found->by_byte[byte].blocks;
    }
    if (misread == 0 || blocks < LEAST_BLOCKS_FOR_A_BYTE * misread)
        return 0;
    fp4_explain_fault(&(fp4_fault){FP4_SCALE_TABLE, .table = table}, format, diagnosis);
    return 1;
}

int fp4_fit_codes(const fp4_suspect *right, const fp4_matrix *got, fp4_diagnosis *diagnosis) {
    survey found = {0};
    if (!take_survey(right, got, &found) ||
        !(fits_steps(&found.scaled, diagnosis) || fits_scale_table(&found, got->format, diagnosis)))
        return 0;
    fp4_say(diagnosis->evidence,
            "fitted, this gives every scale and code. It changes %" PRId64 " codes.", found.wrong);
    return 1;
}
