#include "experiments/submission/leaderboard.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "experiments/suites/suite.h"

static const char *const names[FP4_PROBLEM_COUNT] = {[FP4_MXFP4_MM] = "amd-mxfp4-mm",
                                                     [FP4_NVFP4_DUAL] = "nvfp4_dual_gemm",
                                                     [FP4_NVFP4_GEMM] = "nvfp4_gemm"};

fp4_status fp4_leaderboard_find(const char *name, fp4_problem *problem, fp4_error *error) {
    for (*problem = 0; *problem < FP4_PROBLEM_COUNT; ++*problem)
        if (strcasecmp(name, names[*problem]) == 0 ||
            strcasecmp(name, fp4_problem_describe(*problem)->name) == 0)
            return FP4_OK;
    return fp4_problem_find(name, problem, error);
}

fp4_status fp4_standing_start(fp4_standing *standing, fp4_problem problem, fp4_error *error) {
    *standing = (fp4_standing){.problem = problem};
    fp4_suite *suite = calloc(1, sizeof *suite);
    if (!suite)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_status status = fp4_suite_add(suite, "contest-tests", error);
    if (status == FP4_OK)
        status = fp4_suite_add(suite, "contest", error);
    for (int i = 0; i < suite->count && standing->shape_count < FP4_MAX_LEADERBOARD_SHAPES; i++)
        if (suite->items[i].problem == problem)
            standing->shapes[standing->shape_count++] = suite->items[i].shape;
    free(suite);
    return status;
}

/* A leaderboard makes plain calls on its own kind of data, and looks only at the output. Unlike
 * the timed calls here, it never rewrites an input in place. */
void fp4_standing_add(fp4_standing *standing, const fp4_outcome *outcome) {
    const fp4_row *row = &outcome->row;
    if (outcome->plugin < 0 || row->verdict == FP4_SKIPPED || strcmp(row->data, "contest") != 0 ||
        strcmp(row->protocol, "check") != 0)
        return;
    fp4_tally *tally = &standing->other;
    for (int i = 0; i < standing->shape_count; i++) {
        if (memcmp(&standing->shapes[i], &row->shape, sizeof row->shape) == 0) {
            standing->was_run[i] = 1;
            tally = &standing->own;
        }
    }
    tally->rows++;
    if (*tally->failure.text)
        return;
    fp4_shape_name shape = fp4_name_shape(row->shape);
    if (!outcome->is_compared)
        fp4_fail(&tally->failure, FP4_OK, "on %s it gave no output: %s", shape.text, row->note);
    else if (row->past_contest > 0)
        fp4_fail(&tally->failure, FP4_OK,
                 "on %s, %" PRId64 " of %" PRId64 " outputs are outside its tolerance%s",
                 shape.text, row->past_contest, row->shape.l * row->shape.m * row->shape.n,
                 strstr(outcome->diagnosis.finding, "wraps on gfx950")
                     ? ", unless it is run on an MI355X, where that cast wraps"
                     : "");
}

fp4_error fp4_standing_describe(const fp4_standing *standing) {
    const fp4_tally *tally = standing->own.rows ? &standing->own : &standing->other;
    int run = 0;
    for (int i = 0; i < standing->shape_count; i++)
        run += standing->was_run[i];
    fp4_error line;
    if (tally->rows == 0)
        fp4_fail(&line, FP4_OK, "unknown: nothing was checked on contest data");
    else if (*tally->failure.text)
        fp4_fail(&line, FP4_OK, "%s: %s", run ? "would fail" : "would likely fail",
                 tally->failure.text);
    else if (run == standing->shape_count)
        fp4_fail(&line, FP4_OK, "would pass: within its tolerance on all %d of its shapes", run);
    else if (run == 0)
        fp4_fail(&line, FP4_OK,
                 "would likely pass: within its tolerance, on shapes other than its own");
    else
        fp4_fail(&line, FP4_OK,
                 "would likely pass: within its tolerance, but %d of its %d shapes were not run",
                 standing->shape_count - run, standing->shape_count);
    fp4_fail(&line, FP4_OK, "leaderboard %s: %s", names[standing->problem], line.text);
    return line;
}
