#include "experiments/cli/sweep_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/cli/findings.h"
#include "experiments/harness/sweep/summary.h"
#include "experiments/results/stamp.h"

enum { SHORTEST_SHAPE_COLUMN = 9, TIME_COLUMNS_WIDTH = 43 };

static int has_times(const fp4_sweep_table *table) {
    return table->options->sweep.request.protocols != 0;
}

static void print_names(const fp4_sweep_table *table, const char *variant, const char *shape,
                        const char *data, const char *protocol) {
    int shape_width = table->extent.shape_width;
    printf("%-*s  %-*s  %-8s  ", table->extent.variant_width, variant,
           shape_width > SHORTEST_SHAPE_COLUMN ? shape_width : SHORTEST_SHAPE_COLUMN, shape, data);
    if (has_times(table))
        printf("%-8s  ", protocol);
}

void fp4_sweep_table_head(const fp4_sweep_table *table) {
    printf("seed %" PRIu64 ", commit %s\n\n", table->options->sweep.request.seed,
           fp4_build_commit());
    print_names(table, "variant", "MxNxK", "data", "protocol");
    printf("%-7s", "verdict");
    if (has_times(table))
        printf(" %11s %6s %8s %7s %6s", "us", "noise", "TFLOP/s", "GB/s", "floor");
    printf("  config and notes\n");
}

static void print_time(const fp4_row *row) {
    double teraflops = (double)row->operations / row->median_us * 1e-6;
    printf(" %11.2f %5.1f%% %8.*f %7.1f %5.1f%%", row->median_us, 100 * row->noise,
           teraflops < 10 ? 3 : 1, teraflops, (double)row->bytes / row->median_us * 1e-3,
           100 * row->floor_us / row->median_us);
}

/* What an inexact result was shown to be. */
static void print_counts(const fp4_row *row, int64_t outputs) {
    printf("  [%" PRId64 " of %" PRId64 " inexact", row->inexact, outputs);
    if (row->modelled > 0 && row->modelled < outputs)
        printf(", %" PRId64 " replayed", row->modelled);
    if (row->past_contest > 0)
        printf(", %" PRId64 " past the contest's tolerance", row->past_contest);
    if (row->error >= 1.005)
        printf(", %.3g times the error of rounding", row->error);
    printf("]");
}

static void print_failure(const fp4_sweep_options *options, const fp4_outcome *outcome) {
    for (int i = 0; i < FP4_OUTCOME_FAULTS; i++)
        fp4_print_findings(&outcome->faults[i], "    ");
    if (outcome->is_saved)
        printf("    saved in: %s\n", fp4_failure_folder(&options->sweep.request, outcome).text);
    if (strncmp(outcome->row.note, "as above", 8) == 0) /* an exception that a submission repeats */
        return;
    printf("    reproduce: ");
    fp4_print_reproduction(stdout, options, outcome);
}

void fp4_sweep_table_row(const fp4_sweep_table *table, const fp4_outcome *outcome) {
    const fp4_row *row = &outcome->row;
    int is_inexact = row->verdict == FP4_MODEL || row->verdict == FP4_BOUNDED;
    int goes_on = row->samples > 0 || *row->options || *row->config || *row->note || is_inexact;
    print_names(table, row->variant, fp4_name_shape(row->shape).text, row->data, row->protocol);
    printf("%-*s", goes_on ? 7 : 0, fp4_verdict_name(row->verdict));
    if (row->samples > 0)
        print_time(row);
    else if (has_times(table) && goes_on)
        printf("%*s", TIME_COLUMNS_WIDTH, "");
    if (*row->options)
        printf("  {%s}", row->options);
    if (*row->config)
        printf("  %s", row->config);
    if (is_inexact)
        print_counts(row, outcome->outputs);
    else if (row->samples > 0 && row->verdict == FP4_FAIL && row->error >= 1.005)
        printf("  [%.3g times the error of rounding]", row->error);
    if (row->samples > 0 && row->repeatable == FP4_NOT_REPEATABLE)
        printf("  [not repeatable]");
    if (*row->note)
        printf("  (%s)", row->note);
    printf("\n");
    if (row->verdict == FP4_FAIL)
        print_failure(table->options, outcome);
}

static fp4_status print_geomeans(const fp4_sweep_table *table, const fp4_rows *rows,
                                 fp4_error *error) {
    fp4_geomean *means = NULL;
    int64_t count = 0;
    FP4_TRY(fp4_summarise(rows, &means, &count, error));
    for (int64_t i = 0; i < count; i++) {
        const fp4_geomean *mean = &means[i];
        const fp4_row *row = mean->first;
        char shapes[32];
        (void)snprintf(shapes, sizeof shapes, "%" PRId64 " shape%s", mean->shapes,
                       mean->shapes == 1 ? "" : "s");
        printf("%s", i == 0 ? "\n" : "");
        print_names(table, row->variant, shapes, row->data, row->protocol);
        printf("geomean %11.2f %29.1f%%", mean->median_us, 100 * mean->floor_us / mean->median_us);
        if (*row->options)
            printf("  {%s}", row->options);
        printf("%s\n", mean->rows > mean->shapes ? "  (the fastest config on each shape)" : "");
    }
    free(means);
    return FP4_OK;
}

fp4_status fp4_sweep_table_foot(const fp4_sweep_table *table, const fp4_rows *rows, double seconds,
                                fp4_error *error) {
    if (table->options->mode != FP4_MODE_TUNE)
        FP4_TRY(print_geomeans(table, rows, error));
    int64_t counts[FP4_SKIPPED + 1] = {0};
    for (int64_t i = 0; i < rows->count; i++)
        counts[rows->items[i].verdict]++;
    printf("\n%" PRId64, rows->count);
    if (rows->count < table->extent.rows)
        printf(" of %" PRId64, table->extent.rows);
    printf(" row%s in %.1f s", table->extent.rows == 1 ? "" : "s", seconds);
    const char *separator = ":";
    for (fp4_verdict verdict = FP4_EXACT; verdict <= FP4_SKIPPED; verdict++) {
        if (counts[verdict] == 0)
            continue;
        printf("%s %" PRId64 " %s", separator, counts[verdict], fp4_verdict_name(verdict));
        separator = ",";
    }
    printf("\n");
    return FP4_OK;
}
