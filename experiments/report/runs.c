#include "experiments/report/runs.h"

#include <string.h>
#include <strings.h>

fp4_selection fp4_part_at(const fp4_selection *all, int64_t start, fp4_part_kind kind) {
    const fp4_row *first = all->rows[start];
    fp4_selection part = {.query = {.device = first->device}, .rows = all->rows + start};
    part.query.problem = kind == FP4_SAME_PROBLEM ? first->problem : NULL;
    for (; start + part.count < all->count; part.count++) {
        const fp4_row *row = part.rows[part.count];
        if (strcasecmp(row->device, first->device) != 0 ||
            strcmp(fp4_row_target(row).text, fp4_row_target(first).text) != 0 ||
            (kind == FP4_SAME_PROBLEM && strcmp(row->problem, first->problem) != 0))
            break;
    }
    return part;
}

const char *fp4_device_title(const fp4_row *row) {
    return *row->device ? row->device : "no device";
}

int fp4_has_time(const fp4_selection *selection) {
    for (int64_t i = 0; i < selection->count; i++)
        if (fp4_row_counts(selection->rows[i]))
            return 1;
    return 0;
}

static int task_order(const fp4_row *a, const fp4_row *b) {
    int order = strverscmp(a->options, b->options);
    return order ? order : strcmp(a->out_type, b->out_type);
}

static int run_order(const fp4_row *a, const fp4_row *b) {
    int order = task_order(a, b);
    order = order ? order : fp4_usual_order(a->protocol, b->protocol);
    return order ? order : fp4_usual_order(a->data, b->data);
}

const fp4_row *fp4_next_run(const fp4_selection *problem, const fp4_row *after) {
    const fp4_row *next = NULL;
    for (int64_t i = 0; i < problem->count; i++) {
        const fp4_row *row = problem->rows[i];
        if (fp4_row_counts(row) && (!after || run_order(row, after) > 0) &&
            (!next || run_order(row, next) < 0))
            next = row;
    }
    return next;
}

fp4_status fp4_run_grid(const fp4_selection *problem, const fp4_row *row, const char *suite,
                        fp4_pool *pool, fp4_grid *grid, fp4_error *error) {
    fp4_query query = problem->query;
    query.data = row->data;
    query.protocol = row->protocol;
    query.out_type = row->out_type;
    query.options = row->options;
    query.suites = suite;
    fp4_selection run;
    FP4_TRY(fp4_select(problem, &query, pool, &run, error));
    FP4_TRY(fp4_grid_create(&run, FP4_BY_VARIANT, pool, grid, error));
    if (run.count == 0 || strcmp(row->protocol, "chained") != 0)
        return FP4_OK;
    return fp4_grid_add_beside(grid, problem, "stream", pool, error);
}

/* A comparison comes first; then the protocol most like a model; then the most times; then the data
 * most like a real layer's. */
static int64_t merit(const fp4_grid *grid) {
    const fp4_row *row = grid->selection.rows[0];
    int compares = grid->leader->timed > 0 && grid->rival_count > 0;
    int protocol =
        2 * (strcmp(row->protocol, "chained") == 0) + (strcmp(row->protocol, "stream") == 0);
    int64_t times = grid->mean_shapes * (grid->rival_count + 1);
    return ((3 * compares + protocol) * 2 * FP4_MAX_GRID_CELLS + times) * 2 +
           (strcasecmp(row->data, "outliers") == 0);
}

fp4_status fp4_main_grid(const fp4_selection *problem, const fp4_row **run, fp4_pool *pool,
                         fp4_grid *grid, fp4_error *error) {
    FP4_TRY(fp4_run_grid(problem, *run, NULL, pool, grid, error));
    for (;;) {
        *run = fp4_next_run(problem, *run);
        if (!*run || task_order(*run, grid->selection.rows[0]) != 0)
            return FP4_OK;
        fp4_grid other;
        FP4_TRY(fp4_run_grid(problem, *run, NULL, pool, &other, error));
        if (merit(&other) > merit(grid))
            *grid = other;
    }
}
