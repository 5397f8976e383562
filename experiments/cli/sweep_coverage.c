#include "experiments/cli/sweep_coverage.h"

#include <fnmatch.h>
#include <stdio.h>

static void add_row(fp4_covered *selection, const fp4_request *request, const fp4_row *row) {
    selection->has_run |=
        row->verdict == FP4_FAIL || fp4_row_is_measured(row, request->protocols != 0);
    if (!*selection->obstacle.text)
        selection->obstacle =
            fp4_linef("%s", row->verdict == FP4_SKIPPED ? row->note : "a model gives no times");
}

void fp4_coverage_add(fp4_coverage *coverage, const fp4_request *request,
                      const fp4_outcome *outcome) {
    add_row(&coverage->all, request, &outcome->row);
    for (int i = 0; i < request->pattern_count; i++)
        if (fnmatch(request->patterns[i], outcome->row.variant, 0) == 0)
            add_row(&coverage->patterns[i], request, &outcome->row);
    if (outcome->plugin >= 0 && outcome->plugin < request->plugin_count)
        add_row(&coverage->plugins[outcome->plugin], request, &outcome->row);
}

static int print_gap(const fp4_covered *selection, const char *name, const char *prefix) {
    const char *reason = selection->obstacle.text;
    if (!selection->has_run)
        (void)fprintf(stderr, "fp4lab: %s%s ran nothing: %s\n", prefix, name,
                      *reason ? reason : "it takes none of these shapes");
    return !selection->has_run;
}

int fp4_coverage_print_gaps(const fp4_coverage *coverage, const fp4_request *request,
                            const char *prefix) {
    int gaps = 0;
    for (int i = 0; i < request->pattern_count; i++)
        gaps += print_gap(&coverage->patterns[i], request->patterns[i], prefix);
    for (int i = 0; i < request->plugin_count; i++)
        gaps += print_gap(&coverage->plugins[i], request->plugins[i], prefix);
    return gaps ? gaps : print_gap(&coverage->all, "the sweep", prefix);
}
