#include "experiments/report/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static fp4_status start_line(int64_t shapes, const char *name, fp4_pool *pool, fp4_line *line,
                             fp4_error *error) {
    *line = (fp4_line){.name = name, .idea = "", .verdict = FP4_SKIPPED};
    line->rows = fp4_pool_alloc(pool, shapes + 1, sizeof(const fp4_row *), error);
    line->times = fp4_pool_alloc(pool, shapes + 1, sizeof(double), error);
    line->tuned = fp4_pool_alloc(pool, shapes + 1, 1, error);
    if (!line->rows || !line->times || !line->tuned)
        return FP4_NO_MEMORY;
    for (int64_t s = 0; s < shapes; s++)
        line->times[s] = NAN;
    return FP4_OK;
}

static void count_times(const fp4_grid *grid, fp4_line *line) {
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        if (line->rows[s] && fp4_row_is_timed(line->rows[s]))
            line->times[s] = line->rows[s]->median_us;
        line->timed += !isnan(line->times[s]);
        line->any_tuned |= line->tuned[s] && !isnan(line->times[s]);
    }
}

static void add_verdict(fp4_line *line, fp4_verdict verdict) {
    if (line->verdict == FP4_SKIPPED || (verdict != FP4_SKIPPED && verdict > line->verdict))
        line->verdict = verdict;
}

static int is_better(const fp4_row *row, const fp4_row *held) {
    if (!fp4_row_is_timed(held))
        return fp4_row_is_timed(row) || row->verdict < held->verdict;
    return fp4_row_is_timed(row) && row->median_us < held->median_us;
}

/* Merged rows bring a shape's default configuration first, and each configuration's lowest seed. */
static void offer(fp4_line *line, int64_t shape, const fp4_row *row, int best) {
    const fp4_row *held = line->rows[shape];
    if (!held) {
        line->rows[shape] = row;
        line->tuned[shape] = (char)(*row->asked != '\0');
    } else if (strcmp(row->config, held->config) != 0 && (best || *held->asked || !*row->asked)) {
        line->rows[shape] = is_better(row, held) ? row : held;
        line->tuned[shape] = 1;
    }
}

/* Searches from the last index found, since rows come mostly in the shapes' order. */
static int64_t find_shape(const fp4_selection *selection, fp4_shape shape, int64_t from) {
    while (fp4_shape_order(selection->shapes[from], shape) != 0)
        from = from + 1 < selection->shape_count ? from + 1 : 0;
    return from;
}

static fp4_status find_line(fp4_grid *grid, const char *name, fp4_pool *pool, fp4_line **line,
                            fp4_error *error) {
    for (int64_t i = grid->line_count - 1; i >= 0; i--) {
        *line = &grid->lines[i];
        if (strcasecmp((*line)->name, name) == 0)
            return FP4_OK;
    }
    if ((grid->line_count + 1) * grid->selection.shape_count > FP4_MAX_GRID_CELLS)
        return fp4_fail(error, FP4_INVALID, "a table would have more than %" PRId64 " cells",
                        FP4_MAX_GRID_CELLS);
    *line = &grid->lines[grid->line_count++];
    return start_line(grid->selection.shape_count, name, pool, *line, error);
}

static const char *line_name(const fp4_row *row, fp4_lines_by by) {
    if (by == FP4_BY_VARIANT)
        return fp4_row_step(row);
    return *row->asked ? row->asked : "default";
}

fp4_status fp4_grid_create(const fp4_selection *selection, fp4_lines_by by, fp4_pool *pool,
                           fp4_grid *grid, fp4_error *error) {
    *grid = (fp4_grid){.selection = *selection};
    grid->lines = fp4_pool_alloc(pool, selection->count + 1, sizeof(fp4_line), error);
    if (!grid->lines)
        return FP4_NO_MEMORY;
    FP4_TRY(start_line(grid->selection.shape_count, "floor", pool, &grid->floor, error));
    grid->floor.role = FP4_ROLE_FLOOR;
    int64_t shape = 0;
    for (int64_t i = 0; i < selection->count; i++) {
        const fp4_row *row = selection->rows[i];
        fp4_line *line = NULL;
        FP4_TRY(find_line(grid, line_name(row, by), pool, &line, error));
        shape = find_shape(selection, row->shape, shape);
        line->role = fp4_row_role(row);
        line->idea = *row->idea ? row->idea : line->idea;
        add_verdict(line, row->verdict);
        offer(line, shape, row, selection->query.best);
        if (by == FP4_BY_CONFIG && *row->asked)
            line->tuned[shape] = 0; /* the line's name says it */
        if (row->floor_us > 0)
            grid->floor.times[shape] = fmin(grid->floor.times[shape], row->floor_us);
    }
    count_times(grid, &grid->floor);
    for (int64_t i = 0; i < grid->line_count; i++) {
        count_times(grid, &grid->lines[i]);
        grid->any_tuned |= grid->lines[i].any_tuned;
    }
    return FP4_OK;
}

fp4_status fp4_grid_leader(const fp4_grid *grid, fp4_pool *pool, fp4_line *leader,
                           fp4_error *error) {
    FP4_TRY(start_line(grid->selection.shape_count, "fastest variant", pool, leader, error));
    for (int64_t i = 0; i < grid->line_count; i++) {
        const fp4_line *line = &grid->lines[i];
        if (line->role == FP4_ROLE_AUTO) {
            *leader = *line;
            return FP4_OK;
        }
        for (int64_t s = 0; s < grid->selection.shape_count && line->role < FP4_ROLE_AUTO; s++) {
            if (line->rows[s] && (!leader->rows[s] || is_better(line->rows[s], leader->rows[s]))) {
                leader->rows[s] = line->rows[s];
                leader->tuned[s] = line->tuned[s];
            }
        }
    }
    for (int64_t s = 0; s < grid->selection.shape_count; s++)
        add_verdict(leader, leader->rows[s] ? leader->rows[s]->verdict : FP4_SKIPPED);
    count_times(grid, leader);
    return FP4_OK;
}

double fp4_line_geomean(const fp4_grid *grid, const fp4_line *line) {
    double sum = 0;
    for (int64_t s = 0; s < grid->selection.shape_count; s++)
        sum += isnan(line->times[s]) ? 0 : log(line->times[s]);
    return line->timed ? exp(sum / (double)line->timed) : NAN;
}

double fp4_line_speedup(const fp4_grid *grid, const fp4_line *line, const fp4_line *other,
                        int64_t *shared) {
    double sum = 0;
    *shared = 0;
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        double ratio = other->times[s] / line->times[s];
        sum += isnan(ratio) ? 0 : log(ratio);
        *shared += !isnan(ratio);
    }
    return *shared ? exp(sum / (double)*shared) : NAN;
}

fp4_label fp4_line_label(const fp4_line *line, int64_t shape) {
    fp4_label label = fp4_number_label(line->times[shape]);
    const fp4_row *row = line->rows[shape];
    size_t used = strlen(label.text);
    int may_be_submission = line->role == FP4_ROLE_PEER || line->role == FP4_ROLE_GUEST;
    if (may_be_submission && row && row->verdict == FP4_FAIL && row->median_us > 0)
        (void)snprintf(label.text, sizeof label.text, "FAIL (%.20s)",
                       fp4_number_label(row->median_us).text);
    else if (row && row->verdict >= FP4_FAIL)
        (void)snprintf(label.text, sizeof label.text, "%s", fp4_verdict_name(row->verdict));
    else if (line->tuned[shape] && !isnan(line->times[shape]))
        (void)snprintf(label.text + used, sizeof label.text - used, FP4_TUNED_MARK);
    return label;
}

fp4_phrase fp4_grid_conditions(const fp4_grid *grid) {
    const char *suites = grid->selection.query.suites;
    const fp4_row *row = grid->selection.rows[0];
    fp4_phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%.96s shapes, %s data, %s output, %s protocol",
                   suites ? suites : "all", row->data, row->out_type, row->protocol);
    return phrase;
}
