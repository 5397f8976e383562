#include "experiments/harness/submission/leaderboard.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "experiments/harness/data/testbench.h"
#include "experiments/harness/submission/contest.h"
#include "experiments/suites/suite.h"
#include "support/line.h"
#include "support/mapping.h"
#include "support/sizes.h"

fp4_status fp4_leaderboard_find(const char *name, fp4_problem *problem, fp4_error *error) {
    for (const fp4_testbench *const *each = fp4_testbenches; *each; each++) {
        *problem = (*each)->problem;
        if ((*each)->contest && (strcasecmp(name, (*each)->contest->leaderboard) == 0 ||
                                 strcasecmp(name, fp4_problem_describe(*problem)->name) == 0))
            return FP4_OK;
    }
    FP4_TRY(fp4_problem_find(name, problem, error));
    return fp4_fail(error, FP4_UNSUPPORTED, "%s takes no submissions", name);
}

fp4_status fp4_leaderboard_of_file(const char *path, fp4_problem *problem, fp4_error *error) {
    static const char directive[] = "#!POPCORN";
    fp4_mapping file = {0};
    FP4_TRY(fp4_map(path, &file, error));
    char name[64] = "";
    for (int64_t at = 0; !*name && at + (int64_t)sizeof directive < file.size; at++) {
        const char *text = (const char *)file.bytes + at;
        if (strncasecmp(text, directive, strlen(directive)) != 0)
            continue;
        int length = (int)fp4_min(file.size - at, 128);
        (void)sscanf(fp4_linef("%.*s", length, text).text, "%*s leaderboard %63s", name);
    }
    fp4_unmap(&file);
    if (!*name)
        return fp4_fail(error, FP4_INVALID,
                        "give --problem, since the file has no line '#!POPCORN leaderboard NAME'");
    return fp4_about(path, fp4_leaderboard_find(name, problem, error), error);
}

fp4_status fp4_outlook_start(fp4_outlook *outlook, fp4_problem problem, fp4_error *error) {
    *outlook = (fp4_outlook){.problem = problem};
    fp4_suite *suite = calloc(1, sizeof *suite);
    if (!suite)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_status status = fp4_suite_add(suite, "contest-tests", error);
    if (status == FP4_OK)
        status = fp4_suite_add(suite, "contest", error);
    for (int i = 0; i < suite->count && outlook->shape_count < FP4_MAX_LEADERBOARD_SHAPES; i++)
        if (suite->items[i].problem == problem)
            outlook->shapes[outlook->shape_count++] = suite->items[i].shape;
    free(suite);
    return status;
}

static void add_stopped(const fp4_outlook *outlook, fp4_leaderboard_tally *tally,
                        const fp4_row *row) {
    const char *note = outlook->last_error.text;
    fp4_shape_name shape = fp4_name_shape(row->shape);
    int is_fenced = strstr(note, "read or wrote out of bounds") != NULL;
    if (!is_fenced && !strstr(note, " not notice")) /* as the host ends what it stopped */
        tally->failure = fp4_linef("on %s it gave no output: %s", shape.text, note);
    else if (!*tally->doubt.text)
        tally->doubt = fp4_linef("on %s it was stopped: %s%s", shape.text, note,
                                 is_fenced ? "; the leaderboard itself would not notice" : "");
}

/* A leaderboard makes plain calls on its own kind of data, and looks only at the output. Unlike
 * the timed calls here, it never rewrites an input in place. */
void fp4_outlook_add(fp4_outlook *outlook, const fp4_outcome *outcome) {
    const fp4_row *row = &outcome->row;
    if (row->verdict == FP4_FAIL && !outcome->is_compared && !strstr(row->note, FP4_REPEATED_ERROR))
        outlook->last_error = fp4_linef("%s", row->note);
    if (outcome->plugin < 0 || row->verdict == FP4_SKIPPED || strcmp(row->data, "contest") != 0 ||
        strcmp(row->protocol, "check") != 0)
        return;
    fp4_leaderboard_tally *tally = &outlook->other;
    for (int i = 0; i < outlook->shape_count; i++) {
        if (memcmp(&outlook->shapes[i], &row->shape, sizeof row->shape) == 0) {
            outlook->was_run[i] = 1;
            tally = &outlook->own;
        }
    }
    tally->rows++;
    if (*tally->failure.text)
        return;
    fp4_shape_name shape = fp4_name_shape(row->shape);
    if (!outcome->is_compared)
        add_stopped(outlook, tally, row);
    else if (row->past_contest > 0)
        tally->failure =
            fp4_linef("on %s, %" PRId64 " of %" PRId64 " outputs are outside its tolerance%s",
                      shape.text, row->past_contest, row->shape.l * row->shape.m * row->shape.n,
                      strstr(outcome->faults[0].finding, "wraps on gfx950")
                          ? ", unless it is run on an MI355X, where that cast wraps"
                          : "");
}

fp4_line fp4_outlook_describe(const fp4_outlook *outlook) {
    const fp4_leaderboard_tally *tally = outlook->own.rows ? &outlook->own : &outlook->other;
    int run = 0;
    for (int i = 0; i < outlook->shape_count; i++)
        run += outlook->was_run[i];
    fp4_line line;
    if (tally->rows == 0)
        line = fp4_linef("unknown: nothing was checked on contest data");
    else if (*tally->failure.text)
        line = fp4_linef("%s: %s", run ? "would fail" : "would likely fail", tally->failure.text);
    else if (*tally->doubt.text)
        line = fp4_linef("unknown: %s", tally->doubt.text);
    else if (run == outlook->shape_count)
        line = fp4_linef("would pass: within its tolerance on all %d of its shapes", run);
    else if (run == 0)
        line = fp4_linef("would likely pass: within its tolerance, on shapes other than its own");
    else
        line = fp4_linef(
            "would likely pass: within its tolerance, but %d of its %d shapes were not run",
            outlook->shape_count - run, outlook->shape_count);
    line = fp4_linef("leaderboard %s: %s", fp4_testbench_of(outlook->problem)->contest->leaderboard,
                     line.text);
    return line;
}
