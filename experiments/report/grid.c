#include "experiments/report/grid.h"

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static fp4_status start_line(int64_t shapes, const char *name, fp4_pool *pool, fp4_series *line,
                             fp4_error *error) {
    *line = (fp4_series){.name = name, .idea = "", .builds_on = "", .verdict = FP4_SKIPPED};
    line->rows = fp4_pool_alloc(pool, shapes + 1, sizeof(const fp4_row *), error);
    line->times = fp4_pool_alloc(pool, shapes + 1, sizeof(double), error);
    line->tuned = fp4_pool_alloc(pool, shapes + 1, 1, error);
    if (!line->rows || !line->times || !line->tuned)
        return FP4_NO_MEMORY;
    for (int64_t s = 0; s < shapes; s++)
        line->times[s] = NAN;
    return FP4_OK;
}

static void count_times(const fp4_grid *grid, fp4_series *line) {
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        const fp4_row *row = line->rows[s];
        if (row && fp4_row_counts(row))
            line->times[s] = row->median_us;
        line->any_rough |= row && fp4_row_is_rough(row);
        line->is_wrong |= row && row->verdict == FP4_FAIL && !fp4_row_is_rough(row);
        line->timed += !isnan(line->times[s]);
        line->any_tuned |= line->tuned[s] && !isnan(line->times[s]);
    }
}

static void add_verdict(fp4_series *line, fp4_verdict verdict) {
    if (line->verdict == FP4_SKIPPED || (verdict != FP4_SKIPPED && verdict > line->verdict))
        line->verdict = verdict;
}

static int is_better(const fp4_row *row, const fp4_row *held) {
    if (!fp4_row_counts(held))
        return fp4_row_counts(row) || row->verdict < held->verdict;
    return fp4_row_counts(row) && row->median_us < held->median_us;
}

/* Merged rows bring a shape's default configuration first, and each configuration's lowest seed. */
static void offer(fp4_series *line, int64_t shape, const fp4_row *row, int best) {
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

static int name_order(const void *a, const void *b) {
    return strcasecmp(((const fp4_series *)a)->name, ((const fp4_series *)b)->name);
}

/* `index` is a search tree of the grid's lines. */
static fp4_status find_line(fp4_grid *grid, void **index, const char *name, fp4_pool *pool,
                            fp4_series **line, fp4_error *error) {
    grid->lines[grid->line_count].name = name;
    fp4_series **found = tsearch(&grid->lines[grid->line_count], index, name_order);
    if (!found)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    *line = *found;
    if (*line != &grid->lines[grid->line_count])
        return FP4_OK;
    if ((grid->line_count + 1) * grid->selection.shape_count > FP4_MAX_GRID_CELLS)
        return fp4_fail(error, FP4_INVALID, "a table would have more than %" PRId64 " cells",
                        FP4_MAX_GRID_CELLS);
    grid->line_count++;
    return start_line(grid->selection.shape_count, name, pool, *line, error);
}

static const char *line_name(const fp4_row *row, fp4_lines_by by) {
    if (by == FP4_BY_VARIANT)
        return fp4_row_step(row);
    return *row->asked ? row->asked : "default";
}

/* With configurations for lines, all of them compete, whatever their role. */
static fp4_status find_leader(fp4_grid *grid, fp4_lines_by by, fp4_pool *pool, fp4_error *error) {
    fp4_series *leader = fp4_pool_alloc(pool, 1, sizeof *leader, error);
    if (!leader)
        return FP4_NO_MEMORY;
    FP4_TRY(start_line(grid->selection.shape_count, "fastest variant", pool, leader, error));
    grid->leader = leader;
    int64_t own = 0;
    while (own < grid->line_count && (by == FP4_BY_CONFIG || grid->lines[own].role < FP4_ROLE_PEER))
        own++;
    if (own == 1 ||
        (own > 1 && by == FP4_BY_VARIANT && grid->lines[own - 1].role == FP4_ROLE_AUTO)) {
        grid->leader = &grid->lines[own - 1];
        return FP4_OK;
    }
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        for (const fp4_series *line = grid->lines; line < grid->lines + own; line++) {
            if (line->rows[s] && (!leader->rows[s] || is_better(line->rows[s], leader->rows[s]))) {
                leader->rows[s] = line->rows[s];
                leader->tuned[s] = line->tuned[s];
            }
        }
        add_verdict(leader, leader->rows[s] ? leader->rows[s]->verdict : FP4_SKIPPED);
    }
    count_times(grid, leader);
    return FP4_OK;
}

static void narrow_mean(fp4_grid *grid, const fp4_series *line, int64_t least) {
    int64_t left = 0;
    for (int64_t s = 0; s < grid->selection.shape_count; s++)
        left += grid->in_mean[s] && !isnan(line->times[s]);
    if (left == 0 || left < least)
        return;
    for (int64_t s = 0; s < grid->selection.shape_count; s++)
        grid->in_mean[s] = (char)(grid->in_mean[s] && !isnan(line->times[s]));
    grid->mean_shapes = left;
}

static fp4_status find_rivals(fp4_grid *grid, fp4_lines_by by, fp4_pool *pool, fp4_error *error) {
    grid->rivals = fp4_pool_alloc(pool, grid->line_count + 1, sizeof(const fp4_series *), error);
    grid->in_mean = fp4_pool_alloc(pool, grid->selection.shape_count + 1, 1, error);
    if (!grid->rivals || !grid->in_mean)
        return FP4_NO_MEMORY;
    grid->mean_shapes = grid->selection.shape_count;
    memset(grid->in_mean, 1, (size_t)grid->mean_shapes);
    narrow_mean(grid, grid->leader, 1);
    for (int64_t i = 0; i < grid->line_count && by == FP4_BY_VARIANT; i++) {
        const fp4_series *line = &grid->lines[i];
        if (line->role == FP4_ROLE_PEER ||
            (line->role == FP4_ROLE_GUEST && grid->leader->role == FP4_ROLE_AUTO)) {
            grid->rivals[grid->rival_count++] = line;
            narrow_mean(grid, line, (grid->leader->timed + 1) / 2);
        }
    }
    return FP4_OK;
}

static fp4_status place_rows(fp4_grid *grid, void **index, fp4_lines_by by, fp4_pool *pool,
                             fp4_error *error) {
    const fp4_selection *selection = &grid->selection;
    int64_t shape = 0;
    for (int64_t i = 0; i < selection->count; i++) {
        const fp4_row *row = selection->rows[i];
        fp4_series *line = NULL;
        FP4_TRY(find_line(grid, index, line_name(row, by), pool, &line, error));
        shape = find_shape(selection, row->shape, shape);
        line->role = fp4_row_role(row);
        line->idea = *row->idea ? row->idea : line->idea;
        if (*row->builds_on || row->regime) {
            line->builds_on = row->builds_on;
            line->regime = row->regime;
        }
        add_verdict(line, row->verdict);
        offer(line, shape, row, selection->query.best);
        if (by == FP4_BY_CONFIG && *row->asked)
            line->tuned[shape] = 0; /* the line's name says it */
        if (fp4_time_is_plausible(row->floor_us))
            grid->floor.times[shape] = fmin(grid->floor.times[shape], row->floor_us);
    }
    return FP4_OK;
}

static void keep(void *line) {
    (void)line;
}

static fp4_status find_least(fp4_grid *grid, fp4_pool *pool, fp4_error *error) {
    grid->least = fp4_pool_alloc(pool, grid->selection.shape_count + 1, sizeof(double), error);
    if (!grid->least)
        return FP4_NO_MEMORY;
    grid->least_mean = NAN;
    for (int64_t i = 0; i < grid->line_count; i++) {
        for (int64_t s = 0; s < grid->selection.shape_count; s++)
            grid->least[s] = fmin(i ? grid->least[s] : NAN, grid->lines[i].times[s]);
        grid->least_mean = fmin(grid->least_mean, fp4_series_time(grid, &grid->lines[i], FP4_MEAN));
    }
    return FP4_OK;
}

fp4_status fp4_grid_create(const fp4_selection *selection, fp4_lines_by by, fp4_pool *pool,
                           fp4_grid *grid, fp4_error *error) {
    *grid = (fp4_grid){.selection = *selection};
    grid->lines = fp4_pool_alloc(pool, selection->count + 1, sizeof(fp4_series), error);
    if (!grid->lines)
        return FP4_NO_MEMORY;
    FP4_TRY(start_line(grid->selection.shape_count, "floor", pool, &grid->floor, error));
    grid->floor.role = FP4_ROLE_FLOOR;
    void *index = NULL;
    fp4_status status = place_rows(grid, &index, by, pool, error);
    tdestroy(index, keep);
    FP4_TRY(status);
    count_times(grid, &grid->floor);
    for (int64_t i = 0; i < grid->line_count; i++) {
        count_times(grid, &grid->lines[i]);
        grid->any_tuned |= grid->lines[i].any_tuned;
    }
    FP4_TRY(find_leader(grid, by, pool, error));
    FP4_TRY(find_rivals(grid, by, pool, error));
    return find_least(grid, pool, error);
}

fp4_status fp4_grid_add_beside(fp4_grid *grid, const fp4_selection *rows, const char *protocol,
                               fp4_pool *pool, fp4_error *error) {
    fp4_query query = grid->selection.query;
    query.device = grid->selection.rows[0]->device;
    query.protocol = protocol;
    fp4_selection selection;
    fp4_grid other;
    FP4_TRY(fp4_select(rows, &query, pool, &selection, error));
    FP4_TRY(fp4_grid_create(&selection, FP4_BY_VARIANT, pool, &other, error));
    fp4_series *beside = fp4_pool_alloc(pool, 1, sizeof *beside, error);
    const char *name = fp4_pool_format(pool, error, "%s, %s", other.leader->name, protocol);
    if (!beside || !name)
        return FP4_NO_MEMORY;
    FP4_TRY(start_line(grid->selection.shape_count, name, pool, beside, error));
    beside->role = FP4_ROLE_AUTO;
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        for (int64_t o = 0; o < selection.shape_count && !beside->rows[s]; o++) {
            if (fp4_shape_order(selection.shapes[o], grid->selection.shapes[s]) == 0) {
                beside->rows[s] = other.leader->rows[o];
                beside->tuned[s] = other.leader->tuned[o];
            }
        }
    }
    count_times(grid, beside);
    grid->beside = beside->timed ? beside : NULL;
    grid->any_tuned |= beside->any_tuned;
    return FP4_OK;
}

const fp4_series *fp4_grid_contender(const fp4_grid *grid, int index) {
    if (index-- == 0)
        return grid->leader;
    if (grid->beside && index-- == 0)
        return grid->beside;
    if (index < grid->rival_count)
        return grid->rivals[index];
    return index == grid->rival_count ? &grid->floor : NULL;
}

double fp4_series_time(const fp4_grid *grid, const fp4_series *line, int64_t shape) {
    if (shape != FP4_MEAN)
        return line->times[shape];
    double sum = 0;
    for (int64_t s = 0; s < grid->selection.shape_count; s++)
        sum += grid->in_mean[s] ? log(line->times[s]) : 0;
    return exp(sum / (double)grid->mean_shapes);
}

double fp4_series_speedup(const fp4_grid *grid, const fp4_series *line, const fp4_series *other) {
    return fp4_series_time(grid, other, FP4_MEAN) / fp4_series_time(grid, line, FP4_MEAN);
}

fp4_label fp4_series_label(const fp4_grid *grid, const fp4_series *line, int64_t shape) {
    double time = fp4_series_time(grid, line, shape);
    const fp4_row *row = shape == FP4_MEAN ? NULL : line->rows[shape];
    int is_tuned = shape == FP4_MEAN ? line->any_tuned : line->tuned[shape];
    int is_rough = row ? fp4_row_is_rough(row) : line->any_rough;
    int may_be_submission = line->role == FP4_ROLE_PEER || line->role == FP4_ROLE_GUEST;
    fp4_label label = {"–"};
    if (!isnan(time))
        (void)snprintf(label.text, sizeof label.text, "%.40s%s%s", fp4_number_label(time).text,
                       is_tuned ? FP4_TUNED_MARK : "", is_rough ? FP4_ROUGH_MARK : "");
    else if (row && (is_rough || fp4_row_is_timed(row)))
        (void)snprintf(label.text, sizeof label.text, "absurd (%g)", row->median_us);
    else if (row && may_be_submission && row->verdict == FP4_FAIL && row->median_us > 0)
        (void)snprintf(label.text, sizeof label.text, "FAIL (%.20s)",
                       fp4_number_label(row->median_us).text);
    else if (row && row->verdict >= FP4_FAIL)
        (void)snprintf(label.text, sizeof label.text, "%s", fp4_verdict_name(row->verdict));
    return label;
}

fp4_line fp4_series_title(const fp4_series *line) {
    return fp4_linef("%s%s%s", line->name, line->any_tuned ? FP4_TUNED_MARK : "",
                     line->any_rough ? FP4_ROUGH_MARK : "");
}

fp4_line fp4_grid_setting(const fp4_grid *grid) {
    const fp4_query *query = &grid->selection.query;
    const fp4_row *row = grid->selection.rows[0];
    return fp4_linef("%.96s shapes, %s data, %s output, %s protocol",
                     query->suites ? query->suites
                                   : fp4_linef("%" PRId64, grid->selection.shape_count).text,
                     row->data, row->out_type, row->protocol);
}

fp4_line fp4_grid_conditions(const fp4_grid *grid) {
    const char *options = grid->selection.rows[0]->options;
    return fp4_linef("%s%s%s", fp4_grid_setting(grid).text, *options ? ", " : "", options);
}
