#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "experiments/cli/command.h"
#include "experiments/cli/options.h"
#include "experiments/report/diff.h"
#include "experiments/suites/suite.h"
#include "support/line.h"

enum { THRESHOLD, ALL, STRICT };

typedef struct request {
    const char *paths[2];
    fp4_rows runs[2];
    int count, shows_all, is_strict;
    double percent;
    fp4_pool pool;
    fp4_diff diff;
} request;

static fp4_status take(void *context, int option, const char *value, fp4_error *error) {
    request *asked = context;
    if (option == THRESHOLD)
        return fp4_option_positive(value, &asked->percent, error);
    if (option == ALL)
        asked->shows_all = 1;
    else if (option == STRICT)
        asked->is_strict = 1;
    else if (asked->count == 2)
        return fp4_fail(error, FP4_INVALID, "diff takes two files, and '%s' is a third", value);
    else
        asked->paths[asked->count++] = value;
    return FP4_OK;
}

static fp4_label describe(const fp4_row *row) {
    if (row && fp4_row_is_timed(row))
        return fp4_number_label(row->median_us);
    fp4_label label;
    (void)snprintf(label.text, sizeof label.text, "%s", row ? fp4_verdict_name(row->verdict) : "-");
    return label;
}

static void print_pair(const fp4_diff *diff, const fp4_pair *pair) {
    const fp4_row *row = pair->row;
    char change[32] = "", noise[32] = "";
    if (pair->before && pair->after && fp4_row_is_timed(pair->before) && fp4_row_is_timed(row))
        (void)snprintf(change, sizeof change,
                       row->median_us / pair->before->median_us < 1e6 ? "%+.1f%%" : "%+.0e%%",
                       100 * (row->median_us / pair->before->median_us - 1));
    if (!isnan(pair->noise))
        (void)snprintf(noise, sizeof noise, "%.1f%%", 100 * pair->noise);
    /* A line makes a file's control characters harmless to a terminal. */
    fp4_line line =
        fp4_linef("%-7s %8s %8s %8s %6s  %s %s %s %s%s%s%s%s%s%s", fp4_change_name(pair->change),
                  describe(pair->before).text, describe(pair->after).text, change, noise,
                  row->variant, fp4_name_shape(row->shape).text, row->data, row->protocol,
                  *row->options ? " " : "", row->options, *row->asked ? " " : "", row->asked,
                  diff->has_many_devices ? " on " : "", diff->has_many_devices ? row->device : "");
    puts(line.text);
}

static void print_diff(const request *asked) {
    const fp4_diff *diff = &asked->diff;
    if (diff->across_devices)
        puts("The runs are from different devices.");
    puts("result    old µs   new µs   change  noise  measurement");
    for (int64_t i = 0; i < diff->count; i++) {
        const fp4_pair *pair = &diff->pairs[i];
        if (asked->shows_all || pair->change != FP4_CHANGE_SAME || fp4_row_is_timed(pair->row))
            print_pair(diff, pair);
    }
    printf("%" PRId64 " rows", diff->count);
    const char *separator = ": ";
    for (int change = 0; change < FP4_CHANGE_COUNT; change++) {
        if (diff->tally[change]) {
            printf("%s%" PRId64 " %s", separator, diff->tally[change],
                   fp4_change_name((fp4_change)change));
            separator = ", ";
        }
    }
    putchar('\n');
}

static fp4_status compare(int argc, char **argv, request *asked, fp4_error *error) {
    static const fp4_option options[] = {[THRESHOLD] = {"--threshold", FP4_OPTION_ONCE},
                                         [ALL] = {"--all", FP4_OPTION_FLAG},
                                         [STRICT] = {"--strict", FP4_OPTION_FLAG}};
    FP4_TRY(fp4_options_parse(argc, argv, options, FP4_COUNT(options), take, asked, error));
    if (asked->count != 2)
        return fp4_fail(error, FP4_INVALID, "diff needs OLD.csv and NEW.csv");
    for (int i = 0; i < 2; i++) {
        FP4_TRY(fp4_merge_read(asked->paths[i], &asked->runs[i], error));
        FP4_TRY(fp4_merge_finish(&asked->runs[i], NULL, error));
    }
    FP4_TRY(fp4_diff_runs(&asked->runs[0], &asked->runs[1], asked->percent / 100, &asked->pool,
                          &asked->diff, error));
    if (asked->diff.count == asked->runs[0].count + asked->runs[1].count &&
        !(asked->is_strict && asked->diff.lost))
        return fp4_fail(error, FP4_INVALID, "%s and %s have no measurement in common",
                        asked->paths[0], asked->paths[1]);
    print_diff(asked);
    if (asked->diff.lost) {
        (void)fflush(stdout);
        (void)fprintf(stderr,
                      "fp4lab: %s%" PRId64 " of the rows that passed %s now skipped or missing%s\n",
                      asked->is_strict ? "" : "warning: ", asked->diff.lost,
                      asked->diff.lost == 1 ? "is" : "are",
                      asked->is_strict ? "" : "; --strict exits with 1 for that");
    }
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    request asked = {.percent = 100 * FP4_DIFF_THRESHOLD};
    fp4_status status = compare(argc, argv, &asked, error);
    fp4_rows_free(&asked.runs[0]);
    fp4_rows_free(&asked.runs[1]);
    fp4_pool_free(&asked.pool);
    if (status != FP4_OK)
        return FP4_EXIT_BAD_INPUT;
    const int64_t *tally = asked.diff.tally;
    int is_worse = tally[FP4_CHANGE_SLOWER] || tally[FP4_CHANGE_BROKEN] ||
                   (asked.is_strict && asked.diff.lost);
    return is_worse ? FP4_EXIT_MISMATCH : FP4_EXIT_OK;
}

const fp4_command fp4_cmd_diff = {
    "diff", "compare two runs row by row, given their noise",
    "usage: fp4lab diff OLD.csv NEW.csv [--threshold PERCENT] [--all] [--strict]\n\n"
    "Says of each row whether it is faster, slower, the same or unclear. Exits with 1 if one is\n"
    "slower, or fails and did not before.\n\n"
    "  --threshold PERCENT   the least change that counts (default 2)\n"
    "  --all                 also lists the untimed rows whose verdict is the same\n"
    "  --strict              also exits with 1 if a row that passed is now skipped or missing\n\n"
    "example: fp4lab diff before.csv after.csv\n",
    run};
