/* Fitted faults in words. */
#include <inttypes.h>

#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "reference/rounding.h"
#include "support/sizes.h"

enum { MOST_NAMED = 4 };

/* Adds ", " before every item but the first, and returns 0 once there is no room for more. */
static int next_item(char *sentence, int *named) {
    if (*named > 0 && *named <= MOST_NAMED)
        fp4_say(sentence, "%s, %s", sentence, *named == MOST_NAMED ? "and so on" : "");
    return ++*named <= MOST_NAMED;
}

/* The end of the run of equal entries that starts at `first`. */
static int64_t run_end(const double *table, int64_t first, int64_t count) {
    int64_t end = first + 1;
    while (end < count && table[end] == table[first])
        end++;
    return end;
}

static void describe_lines(const fp4_fault *fault, char *sentence) {
    const char *line = fault->number & FP4_FIT_BY_ROW ? "row" : "column";
    int is_factor = fault->kind == FP4_FACTORS, named = 0;
    double value = fault->table[0];
    if (run_end(fault->table, 0, fault->end) == fault->end) {
        if (is_factor)
            fp4_say(sentence, "every %s is multiplied by %.7g, or divided by %.4g",
                    fault->number & FP4_FIT_AFTER_BIAS ? "output" : "sum", value, 1 / value);
        else
            fp4_say(sentence, "%.7g is added to every output", value);
        return;
    }
    fp4_say(sentence, "%s: ",
            is_factor ? "outputs are off by a factor" : "a constant is added, as by a wrong bias");
    for (int64_t first = 0, end = 0; first < fault->end; first = end) {
        end = run_end(fault->table, first, fault->end);
        if (fault->table[first] == is_factor || !next_item(sentence, &named))
            continue;
        if (end - first == 1)
            fp4_say(sentence, "%s%.7g in %s %" PRId64, sentence, fault->table[first], line, first);
        else
            fp4_say(sentence, "%s%.7g in %ss %" PRId64 " to %" PRId64, sentence,
                    fault->table[first], line, first, end - 1);
    }
}

static void describe_stretches(const fp4_fault *fault, char *sentence) {
    int64_t count = fp4_divide_up(fault->first, fault->end);
    int named = 0;
    *sentence = '\0';
    for (int64_t first = 0, end = 0; first < count; first = end) {
        end = run_end(fault->table, first, count);
        if (fault->table[first] != 1 && next_item(sentence, &named))
            fp4_say(sentence, "%sk from %" PRId64 " to %" PRId64 " counts %g times", sentence,
                    first * fault->end, fp4_min(end * fault->end, fault->first) - 1,
                    fault->table[first]);
    }
}

static void describe_scale_bytes(const double *table, fp4_format format, char *sentence) {
    const double *right = fp4_scale_table(format);
    int named = 0;
    fp4_say(sentence, "scale bytes are misread: ");
    for (int byte = 0; byte < 256; byte++)
        if (!fp4_same_value(table[byte], right[byte]) && next_item(sentence, &named))
            fp4_say(sentence, "%s%d as %g for %g", sentence, byte, table[byte], right[byte]);
}

fp4_cause fp4_describe_fit(const fp4_fault *fault, fp4_format format, char *sentence) {
    switch (fault->kind) {
    case FP4_CODE_TABLE:
        fp4_say(sentence, "codes 0 to 15 are read as");
        for (int code = 0; code < 16; code++)
            fp4_say(sentence, "%s%s %.5g", sentence, code ? "," : "", fault->table[code] + 0);
        return FP4_CAUSE_CODE_DECODE;
    case FP4_SCALE_TABLE:
        describe_scale_bytes(fault->table, format, sentence);
        return FP4_CAUSE_SCALE_DECODE;
    case FP4_K_WEIGHTS:
        describe_stretches(fault, sentence);
        return FP4_CAUSE_K_RANGE;
    default:
        describe_lines(fault, sentence);
        return fault->kind == FP4_FACTORS ? FP4_CAUSE_CONSTANT_FACTOR : FP4_CAUSE_BIAS;
    }
}
